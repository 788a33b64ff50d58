"""Runs the workloads in Go, JAX and PyTorch in turn, and prints the times and ratios as Markdown."""

import argparse
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

Times = dict[str, float]  # milliseconds, by workload

HERE = Path(__file__).parent
WORKLOADS = ["sfnn-step", "sfnn-eval", "sfnn-small", "dem-update", "ais", "matmul"]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=HERE).stdout


def ours(binary: str) -> Times:
    report = output(binary, "-test.run=^$", "-test.bench=Workload", "-test.benchtime=20x")
    lines = re.findall(r"^BenchmarkWorkload/(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", report, re.MULTILINE)
    return {name: float(nanoseconds) / 1e6 for name, nanoseconds in lines}


def peer(script: str) -> Times:
    return json.loads(output(sys.executable, f"peers/{script}"))


def medians(rounds: list[Times]) -> Times:
    return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}


def row(name: str, go: Times, jax: Times, torch: Times) -> str:
    gram = jax.get(f"{name}-gram")
    cells = [name, f"{go[name]:.1f}", f"{jax[name]:.1f}", f"{torch[name]:.1f}"]
    cells.append(f"{min(jax[name], torch[name]) / go[name]:.2f}×")
    cells += [f"{gram:.1f}", f"{gram / go[name]:.2f}×"] if gram else ["", ""]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the package's test binary, from `go test -c`")
    parser.add_argument("--rounds", type=int, default=3, help="the table has the median of this many")
    args = parser.parse_args()
    binary = str(Path(args.binary).resolve())
    rounds = [(ours(binary), peer("jax_peer.py"), peer("torch_peer.py")) for _ in range(args.rounds)]
    go, jax, torch = (medians([times[i] for times in rounds]) for i in range(3))
    print("| Workload | Ours, ms | JAX | PyTorch | Speed against the faster | JAX, Gram | Speed against that |")
    print("| --- " * 7 + "|")
    for name in WORKLOADS:
        print(row(name, go, jax, torch))


if __name__ == "__main__":
    main()
