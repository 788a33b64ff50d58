"""The part of the command that needs Jupyter's own libraries.

driver.py execute SOURCE TARGET FOLDER SECONDS   runs a notebook in FOLDER, printing a JSON line a cell
driver.py html NOTEBOOK...                       writes each notebook's web page beside it
driver.py trust NOTEBOOK...                      lets JupyterLab run the scripts in saved outputs
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat.sign import NotebookNotary

KERNELSPEC = {"name": "manymodes", "display_name": "Go (manymodes)", "language": "go"}

# The kernel kills a program 1.5 s after interrupting it.
SECONDS_TO_STOP = 8


def without_cell(message: str, count: int) -> str:
    """Drop the name of the cell from the start of its error, since the report has it."""
    return message.removeprefix(f"cell [{count}], ").removeprefix(f"cell [{count}]: ")


def complaints(cell: Any) -> str:
    """Return the cell's stderr and its error messages."""
    stderr = "".join(output.text for output in cell.outputs if output.get("name") == "stderr")
    return stderr + "\n".join(line for output in cell.outputs for line in output.get("traceback", []))


def join_streams(cell: Any) -> None:
    """Join neighbouring pieces of one stream, whose boundaries differ from run to run."""
    joined: list[Any] = []
    for output in cell.outputs:
        if output.output_type == "stream" and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    cell.outputs = joined


async def run_cell(client: Any, index: int, count: int, limit: float, stop: asyncio.Event) -> str:
    """Run one cell, and return why it failed, or nothing."""
    cell = client.nb.cells[index]
    running = asyncio.ensure_future(client.async_execute_cell(cell, index, execution_count=count))
    stopping = asyncio.ensure_future(stop.wait())
    await asyncio.wait([running, stopping], timeout=limit or None, return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if not running.done():
        await client.km.interrupt_kernel()  # Training saves its progress when interrupted.
        with contextlib.suppress(Exception):
            await asyncio.wait_for(running, SECONDS_TO_STOP)
        return "interrupted" if stop.is_set() else f"timed out after {limit:g} s (see --timeout)"
    try:
        running.result()
    except CellExecutionError as error:
        return "did not compile" if error.ename == "CompileError" else without_cell(error.evalue, count)
    except DeadKernelError:
        return "the kernel died"
    return ""


async def run_cells(notebook: Any, folder: str, limit: float) -> None:
    """Run code cells until one fails."""
    client: Any = NotebookClient(notebook, kernel_name=KERNELSPEC["name"], timeout=None, record_timing=False)
    client.iopub_timeout, client.raise_on_iopub_timeout = 60, True
    client.reset_execution_trackers()
    async with client.async_setup_kernel(cwd=folder, stdout=sys.stderr):
        group = client.km.provisioner.pgid
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # As it is under nohup.
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        count = 0
        for index, cell in enumerate(notebook.cells):
            if cell.cell_type != "code" or not cell.source.strip():
                continue
            count += 1
            start = time.monotonic()
            failure = "interrupted" if stop.is_set() else await run_cell(client, index, count, limit, stop)
            report = {"cell": index + 1, "count": count, "source": cell.source, "seconds": time.monotonic() - start}
            print(json.dumps({**report, "failure": failure, "detail": complaints(cell) if failure else ""}), flush=True)
            if failure:
                break
    # A kernel that died leaves its cell's program running.
    with contextlib.suppress(OSError):
        if group:
            os.killpg(group, signal.SIGKILL)


def execute(source: str, target: str, folder: str, limit: str) -> None:
    """Run a notebook, and write it however the run ends."""
    notebook = nbformat.read(source, as_version=4)
    os.environ["JPY_SESSION_NAME"] = source  # The kernel reads it to say which cell declares a name.
    notebook.metadata["kernelspec"] = KERNELSPEC
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        cell.outputs, cell.execution_count = [], None
        cell.metadata.pop("execution", None)
    try:
        asyncio.run(run_cells(notebook, folder, float(limit)))
    finally:
        for cell in code:
            join_streams(cell)
        nbformat.write(notebook, target)


def html(*notebooks: str) -> None:
    """Write each notebook as a web page."""
    from nbconvert import HTMLExporter  # Slow to import, and not needed to execute.

    exporter = HTMLExporter()
    for notebook in notebooks:
        page, _ = exporter.from_filename(notebook)
        Path(notebook).with_suffix(".html").write_text(page, encoding="utf-8")


def trust(*notebooks: str) -> None:
    """Sign the notebooks as they are now. Any later change from outside the lab voids the signature."""
    notary = NotebookNotary()
    for notebook in notebooks:
        notary.sign(nbformat.read(notebook, as_version=4))
    notary.store.close()


if __name__ == "__main__":
    commands: dict[str, Any] = {"execute": execute, "html": html, "trust": trust}
    commands[sys.argv[1]](*sys.argv[2:])
