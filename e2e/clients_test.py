"""Jupyter's own test of a kernel, and what its other clients ask of one. clients_test.go runs this."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jupyter_kernel_test
import nbformat
import pexpect

PATIENCE = 120  # seconds, for a cell on a busy machine
BIN = Path(sys.executable).parent


class Kernel(jupyter_kernel_test.KernelTests):
    kernel_name = "manymodes"
    language_name = "go"
    file_extension = ".go"
    code_hello_world = 'fmt.Println("hello, world")'
    code_stderr = 'fmt.Fprintln(os.Stderr, "oops")'
    completion_samples = [{"text": "strings.TrimSp", "matches": ["TrimSpace"]}]
    complete_code_samples = ["1", "x := 1", "func f() {\n}", "%who"]
    incomplete_code_samples = ["for i := range 3 {", "x := `a", "x := 1 +"]
    invalid_code_samples = ["x := )", 'x := "a']
    code_page_something = "?strings.Repeat"
    code_generate_error = 'panic("oops")'
    code_execute_result = [{"code": "6 * 7", "result": "42"}]
    code_display_data = [{"code": 'nb.Markdown("*a*")', "mime": "text/markdown"}]
    code_history_pattern = "6 ? 7*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "strings.Repeat"
    code_clear_output = "nb.Clear()"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.kc.execute_interactive("1", timeout=PATIENCE, output_hook=lambda _: None)

    def execute_helper(self, code, **options):
        # The suite allows a tenth of a second between a reply and its outputs, which a busy machine may exceed.
        channel, get = self.kc.iopub_channel, self.kc.iopub_channel.get_msg
        channel.get_msg = lambda timeout: get(timeout=PATIENCE)
        try:
            return super().execute_helper(code, timeout=PATIENCE, **options)
        finally:
            del channel.get_msg

    def ask(self, code, **options):
        """Return the content of the reply, and the types and texts of the outputs."""
        seen = []
        reply = self.kc.execute_interactive(code, timeout=PATIENCE, output_hook=seen.append, **options)
        return reply["content"], [(m["msg_type"], m["content"].get("text")) for m in seen if m["msg_type"] != "status"]

    def test_user_expressions(self):
        self.ask("n := 20\nfunc bump() int { n++; return n }")
        asked = {"sum": "bump() * 2", "unknown": "nonesuch", "statement": "n = 0"}
        reply, outputs = self.ask("", silent=True, user_expressions=asked)
        answers = reply["user_expressions"]
        self.assertEqual((answers["sum"]["data"], outputs), ({"text/plain": "42"}, []))
        self.assertIn("undefined: nonesuch", answers["unknown"]["evalue"])
        self.assertEqual(answers["statement"]["status"], "error")
        self.assertIn(("stream", "20\n"), self.ask("fmt.Println(n)")[1])

    def test_input(self):
        lines = ["3", "4 5", "\x04"]
        code = "for n, sum := 0, 0; ; sum += n { if _, err := fmt.Scan(&n); err != nil { fmt.Println(sum, err); break } }"
        _, outputs = self.ask(code, allow_stdin=True, stdin_hook=lambda _: self.kc.input(lines.pop(0)))
        self.assertEqual((outputs[-1], lines), (("stream", "12 EOF\n"), []))
        self.assertEqual(self.ask(code, allow_stdin=False)[1][-1], ("stream", "0 EOF\n"))


class Clients(unittest.TestCase):
    def test_papermill(self):
        declared = 'rate := 0.5 // of learning\nname, sizes := "", []int{1, 2, 3}'
        used = 'fmt.Printf("%T %v %q %v %v %v %q", rate, rate, name, sizes, nb.Param("seed", 1), extra, nb.Param("x-y", ""))'
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(declared, metadata={"tags": ["parameters"]}), nbformat.v4.new_code_cell(used)],
            metadata={"kernelspec": {"name": "manymodes", "display_name": "Go (manymodes)", "language": "go"}},
        )
        with tempfile.TemporaryDirectory() as folder:
            nbformat.write(notebook, f"{folder}/in.ipynb")
            given = ["-p", "rate", "1", "-p", "name", "2024", "-p", "seed", "7", "-p", "x-y", 'σ "a" \\', "-y", "{sizes: [8], extra: [1, 2.5]}"]
            subprocess.run([BIN / "papermill", "--no-progress-bar", "in.ipynb", "out.ipynb", *given], cwd=folder, check=True)
            printed = json.loads(Path(folder, "out.ipynb").read_text())["cells"][-1]["outputs"][0]["text"]
        self.assertEqual("".join(printed), 'float64 1 "2024" [8] 7 [1 2.5] "σ \\"a\\" \\\\"')

    def test_console(self):
        arguments = ["--kernel=manymodes", "--ZMQTerminalInteractiveShell.kernel_is_complete_timeout=60"]
        console = pexpect.spawn(str(BIN / "jupyter-console"), arguments, timeout=PATIENCE, encoding="utf-8")
        self.addCleanup(console.close, force=True)
        for awaited, typed in [
            (r"In \[.*1.*\]", "func square(n int) int {\r"),
            (r"\.\.\.:", "return n * n }\r"),
            (r"In \[[^\]]*2[^\]]*\]", "square(111)\r"),
            (r"Out\[[\s\S]*12321[\s\S]*In \[[^\]]*3[^\]]*\]", "\x1b[A"),  # The up arrow.
            ("111", "\r"),
            (r"12321[\s\S]*In \[[^\]]*4[^\]]*\]", "exit\r"),
        ]:
            console.expect(awaited)
            console.send(typed)
        console.expect(pexpect.EOF)


if __name__ == "__main__":
    unittest.main(verbosity=2)
