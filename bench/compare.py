"""Runs the workloads in Go, JAX and PyTorch in turn, and prints the times and ratios as Markdown."""

import argparse
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

Times = dict[str, float]  # milliseconds

HERE = Path(__file__).parent
WORKLOADS = ["sfnn-step", "sfnn-eval", "sfnn-small", "dem-update", "ais", "matmul"]
WITH_GRAM = ["sfnn-step", "sfnn-eval"]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=HERE).stdout


def ours(binary: str, workload: str) -> float:
    report = output(binary, "-test.run=^$", f"-test.bench=Workload/^{workload}$", "-test.benchtime=9x")
    return float(re.findall(r"([\d.]+) median-ms", report)[0])


def peer(script: str, *workloads: str) -> Times:
    return json.loads(output(sys.executable, f"peers/{script}", *workloads))


def one_round(binary: str, workload: str) -> Times:
    """Times the three back to back, so that a slow spell of the machine tends to fall on all."""
    names = [workload, f"{workload}-gram"] if workload in WITH_GRAM else [workload]
    jax = peer("jax_peer.py", *names)
    times = {"jax": jax[workload], "ours": ours(binary, workload), "torch": peer("torch_peer.py", workload)[workload]}
    if workload in WITH_GRAM:
        times["gram"] = jax[names[1]]
    return times


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"


def row(workload: str, rounds: list[Times]) -> str:
    def median(who: str) -> str:
        return f"{statistics.median(times[who] for times in rounds):.1f}"

    cells = [workload, median("ours"), median("jax"), median("torch")]
    cells.append(spread([min(times["jax"], times["torch"]) / times["ours"] for times in rounds]))
    if workload in WITH_GRAM:
        cells += [median("gram"), spread([times["gram"] / times["ours"] for times in rounds])]
    else:
        cells += ["", ""]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the package's test binary, from `go test -c`")
    parser.add_argument("--rounds", type=int, default=3, help="the table has the median of this many")
    args = parser.parse_args()
    binary = str(Path(args.binary).resolve())
    print("| Workload | Ours, ms | JAX | PyTorch | Speed against the faster | JAX, Gram | Speed against that |")
    print("| --- " * 7 + "|")
    for workload in WORKLOADS:
        print(row(workload, [one_round(binary, workload) for _ in range(args.rounds)]), flush=True)


if __name__ == "__main__":
    main()
