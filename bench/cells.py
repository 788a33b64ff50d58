"""Times cells in turn through our kernel and through IPython with JAX and matplotlib, by one client and one clock.

Reads {"setup": {kernel: [code]}, "cells": [{"kind": …, "kernel": …, "code": …}]}, and prints {kernel: {kind: [seconds]}}.
"""

import contextlib
import json
import sys
import time
from typing import Any

from jupyter_client.manager import run_kernel


def run(client: Any, code: str) -> float:
    """Returns the seconds until the kernel has sent all of a cell's output."""
    problems: list[str] = []
    start = time.perf_counter()
    reply = client.execute_interactive(code, output_hook=lambda m: problems.extend(m["content"].get("traceback", [])))
    if reply["content"]["status"] != "ok":
        sys.exit("\n".join([code, *problems]))
    return time.perf_counter() - start


def main() -> None:
    plan = json.load(sys.stdin)
    seconds: dict[str, dict[str, list[float]]] = {kernel: {} for kernel in plan["setup"]}
    with contextlib.ExitStack() as stack:
        clients = {kernel: stack.enter_context(run_kernel(kernel_name=kernel)) for kernel in plan["setup"]}
        for kernel, cells in plan["setup"].items():
            for code in cells:
                run(clients[kernel], code)
        for cell in plan["cells"]:
            seconds[cell["kernel"]].setdefault(cell["kind"], []).append(run(clients[cell["kernel"]], cell["code"]))
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
