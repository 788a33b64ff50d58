#!/usr/bin/env python3
"""Tries manymodes on this machine's GPU, and writes report.md. Run it with the Python that has JAX.

It needs no Go and no network, ends within eight minutes, and goes on past any failure.
"""

import argparse
import contextlib
import gzip
import importlib
import importlib.metadata
import importlib.util
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

KIT = Path(__file__).resolve().parent
WORKLOADS = ["sfnn-step", "sfnn-eval", "sfnn-small", "dem-update", "ais", "matmul"]


@dataclass
class Result:
    ok: bool
    text: str
    seconds: float = 0

    def tail(self, lines: int = 20) -> str:
        """Returns its last lines as a block, without the stacks that follow a crash."""
        text = re.split(r"(?m)^(?:PC=|goroutine \d)", self.text)[0].strip()
        return "\n```text\n" + "\n".join(line[:300] for line in text.splitlines()[-lines:]) + "\n```\n"


class Kit:
    def __init__(self, plugin: str, out: Path, home: str) -> None:
        self.plugin, self.out, self.home = plugin, out, Path(home)
        self.deadline, self.failed = 0.0, False
        self.env = os.environ | {
            "GOMLX_BACKEND": f"xla:{plugin}",
            "GOMLX_NO_AUTO_INSTALL": "1",
            "MANYMODES_HOME": home,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def run(self, name: str, *command: str | Path, share: float = 1, needed: bool = True) -> Result:
        """Runs a program for at most a share of the time that its step has left, and keeps its log."""
        start, log = time.monotonic(), self.out / "logs" / f"{name}.txt"
        result = Result(False, "There was no time left to run it.")
        if (limit := share * (self.deadline - start)) > 0:
            try:
                with log.open("w") as file:
                    process = subprocess.Popen(
                        command, stdout=file, stderr=file, env=self.env, cwd=self.out, start_new_session=True
                    )
                note = ""
                try:
                    process.wait(limit)
                except subprocess.TimeoutExpired:
                    note = f"It was stopped after {limit:.0f} s.\n"
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                result = Result(process.returncode == 0, log.read_text(errors="replace") + note)
            except OSError as error:
                result = Result(False, str(error))
        result.seconds = time.monotonic() - start
        self.failed |= needed and not result.ok
        return result

    def machine(self) -> Iterator[str]:
        (self.home / "bin").mkdir()
        for packed in (KIT / "bin").glob("*.gz"):
            program = self.home / "bin" / packed.stem
            program.write_bytes(gzip.decompress(packed.read_bytes()))
            program.chmod(0o755)
        query = "--query-gpu=name,driver_version,compute_cap,memory.total"
        yield self.run("cards", "nvidia-smi", query, "--format=csv", share=0.5, needed=False).tail()
        pattern = re.compile(r"jax|torch$|nvidia-cudnn")
        names = {f"{d.name} {d.version}" for d in importlib.metadata.distributions() if pattern.match(d.name or "")}
        yield f"There are {cores()} cores. Python has {', '.join(sorted(names)) or 'neither JAX nor PyTorch'}."
        yield f"The plugin is `{self.plugin}`."
        yield self.run("api", self.home / "bin/api", self.plugin).tail()

    def proof(self) -> Iterator[str]:
        result = self.run("proof", self.home / "bin/device")
        verdict = "are right" if result.ok else "FAILED"
        yield f"A product, a convolution, an exponential and a loop, in two processes, {verdict}."
        yield result.tail()
        for record in sorted(self.home.glob("gpu-cache/*/xla_*")):
            yield f"- `--{record.name}` was {record.read_text()}."

    def notebook(self) -> Iterator[str]:
        program = next((self.home / "bin").glob("*.notebook"))
        flags = ["--device", str(self.home / "bin/device"), "--repeat", "2", "--scale", "smoke", "--out", "notebook"]
        result = self.run("notebook", program, program.stem, *flags)
        runs = re.findall(r"took ([\d.]+) s\. .* (\d+) compilations, and holds (\d+) buffers", result.text)
        yield f"`{program.stem}` at smoke scale, with no cached model.\n"
        yield "| Run | Seconds | New compilations | Buffers left |\n| --- | --- | --- | --- |"
        made = 0
        for number, (seconds, compilations, buffers) in enumerate(runs, 1):
            yield f"| {number} | {seconds} | {int(compilations) - made} | {buffers} |"
            made = int(compilations)
        if not result.ok or len(runs) != 2 or runs[0][1] != runs[1][1] or runs[1][2] != "0":
            self.failed = True
            yield "\nFAILED: both runs should end well, and the second should compile nothing and leave no buffer."
            yield result.tail()

    def family(self, name: str) -> Result:
        test = f"-test.run=AgreesWithTheCPU/^{re.escape(name.replace(' ', '_'))}$"
        flags = [test, "-test.v", "-device", f"xla:{self.plugin}", "-keep", str(KIT / "cpu")]
        return self.run(f"family {name}", self.home / "bin/bench", *flags)

    def families(self) -> Iterator[str]:
        names = sorted(file.stem for file in (KIT / "cpu").glob("*.json"))
        yield "| Family | Agrees | Largest relative gap | Seconds |\n| --- | --- | --- | --- |"
        details = []
        with ThreadPoolExecutor(min(12, cores())) as pool:  # Most of the time goes on compiling.
            for name, result in zip(names, pool.map(self.family, names), strict=True):
                gaps = [float(gap) for gap in re.findall(r"largest relative gap is (\S+)", result.text)]
                ok, gap = result.ok and bool(gaps), f"{max(gaps):.2g}" if gaps else ""
                yield f"| {name} | {'yes' if ok else 'NO'} | {gap} | {result.seconds:.0f} |"
                if not ok:
                    self.failed = True
                    details.append(f"\n{name}:\n{result.tail(10)}")
        yield from details

    def workloads(self) -> Iterator[str]:
        ours, details = {}, []
        for i, name in enumerate(WORKLOADS):
            flags = ["-test.run=^$", f"-test.bench=Workload/^{name}$", "-test.benchtime=9x"]
            result = self.run(f"workload {name}", self.home / "bin/bench", *flags, share=2 / (len(WORKLOADS) + 4 - i))
            if times := re.findall(r"([\d.]+) median-ms", result.text):
                ours[name] = float(times[0])
            else:
                self.failed = True
                details.append(f"\n{name}:\n{result.tail(10)}")
        peers = []
        for peer, share in ("jax", 0.65), ("torch", 1):
            result = self.run(peer, sys.executable, __file__, "--peer", peer, share=share, needed=False)
            peers.append({name: float(ms) for name, ms in re.findall(r"(?m)^timed (\S+) (\S+)", result.text)})
            details += [f"\n{line}" for line in re.findall(r"(?m)^\w+ ran on .*", result.text)]
            if not set(WORKLOADS) <= peers[-1].keys():
                details.append(f"\nNot all were timed in {peer}:\n{result.tail(10)}")
        yield "Each is the median of nine calls in milliseconds, in full float32.\n"
        yield "| Workload | Ours | JAX | JAX, Gram | PyTorch | Speed against the fastest |\n" + "| --- " * 6 + "|"
        for name in WORKLOADS:
            theirs = [peers[0].get(name), peers[0].get(f"{name}-gram"), peers[1].get(name)]
            best = min(filter(None, theirs), default=None)
            cells = ["" if ms is None else f"{ms:.2f}" for ms in [ours.get(name), *theirs]]
            yield f"| {name} | {' | '.join(cells)} | {f'{best / ours[name]:.2f}×' if best and name in ours else ''} |"
        yield from details


def cores() -> int:
    return len(os.sched_getaffinity(0))


def time_peer(name: str) -> None:
    """Prints each time as soon as it is known, so that a failure loses only its own."""
    sys.path.insert(0, str(KIT / "peers"))
    peer = importlib.import_module(f"{name}_peer")
    print(name, "ran on", peer.jax.devices()[0] if name == "jax" else peer.torch.zeros(()).device, flush=True)
    for workload, make in peer.WORKLOADS.items():
        try:
            print("timed", workload, peer.median_ms(make()), flush=True)
        except Exception as error:  # noqa: BLE001 The kit goes on past any failure.
            print(workload, "failed:", error, flush=True)


def find_plugin() -> str | None:
    """Looks among JAX's plugins, for the newest CUDA first, and then where go-xla would."""
    spec = importlib.util.find_spec("jax_plugins")
    folders = [*(spec.submodule_search_locations or [])] if spec else []
    found = sorted((p for folder in folders for p in Path(folder).glob("xla_cuda*/xla_cuda_plugin.so")), reverse=True)
    for folder in filter(None, os.environ.get("PJRT_PLUGIN_LIBRARY_PATH", "").split(":")):
        found += Path(folder).glob("*cuda_plugin.so")
    return str(found[0]) if found else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", help="the CUDA plugin; by default that of this Python's JAX")
    parser.add_argument("--out", type=Path, default=Path("gpu-report"), help="the folder for the report and the logs")
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        time_peer(args.peer)
        return 0
    start, out, plugin = time.monotonic(), args.out.resolve(), args.plugin or find_plugin()
    (out / "logs").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as home, (out / "report.md").open("w") as report:

        def say(text: str) -> None:
            print(text, flush=True)
            print(text, file=report, flush=True)

        say("# manymodes on a GPU")
        if not plugin or not Path(plugin).is_file():
            say(f"\nFAILED: there is no CUDA plugin {f'at {plugin}' if plugin else f'in {sys.executable}'}.")
            say("Run this with the Python that has JAX for CUDA, or name an xla_cuda_plugin.so with --plugin.")
            return 1
        kit = Kit(str(Path(plugin).resolve()), out, home)
        # Each step ends by its second from the start, so it also has the time that those before it did not use.
        steps: list[tuple[str, Callable[[], Iterator[str]], int]] = [
            ("The machine", kit.machine, 30),
            ("The plugin computes", kit.proof, 90),
            ("A notebook, twice through the warm process", kit.notebook, 180),
            ("Each family against the CPU", kit.families, 330),
            ("The workloads", kit.workloads, 460),
        ]
        for title, step, end in steps:
            say(f"\n## {title}\n")
            kit.deadline = start + end
            try:
                for line in step():
                    say(line)
            except Exception as error:  # noqa: BLE001 The kit goes on past any failure.
                kit.failed = True
                say(f"\nFAILED: {error!r}")
        say(f"\n## Verdict\n\n{'Something FAILED' if kit.failed else 'All passed'}, in {time.monotonic() - start:.0f} s.")
    return int(kit.failed)


if __name__ == "__main__":
    sys.exit(main())
