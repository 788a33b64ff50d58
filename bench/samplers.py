"""Sets the samplers beside NumPyro's NUTS, an SMC in JAX and nautilus, and prints the times to an answer as Markdown."""

import argparse
import json
import re
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from compare import output

sys.path.insert(0, str(Path(__file__).parent / "peers"))
from nuts_peer import diagnose

Figures = dict[str, float]

# The SPoT mixes slowly, and an effective sample size means little until it is many times the number of chains.
DRAWS = {"gaussian": 1000, "spot": 5000}

KINDS = ["wells", "funnel", "rosenbrock", "shells", "schools", "branch", "scattered", "unequal"]
BOXED = ["egg-box", "shells", "rosenbrock"]
RUNS = 12
NAUTILUS_SECONDS = 170  # after which it is stopped


def ours(binary: str, benchmark: str, *flags: str) -> Figures:
    report = output(binary, "-test.run=^$", f"-test.bench={benchmark}$", "-test.benchtime=1x", *flags)
    line = next(line for line in report.splitlines() if " seconds" in line and line.startswith("Benchmark"))
    return {unit: float(value) for value, unit in re.findall(r"([\d.e+-]+) ([a-z-]+)", line)}


def peer(script: str, *arguments: object) -> Figures:
    return json.loads(output(sys.executable, f"peers/{script}", *map(str, arguments)))


def mixing(binary: str, folder: Path, name: str) -> str:
    run = ours(binary, f"Mixing/{name}", f"-exchange={folder}", f"-draws={DRAWS[name]}")
    samples = np.load(folder / f"{name}.npy")
    run |= diagnose(samples.reshape(-1, int(run["chains"]), samples.shape[1]).swapaxes(0, 1))
    nuts = peer("nuts_peer.py", folder, name, int(run["chains"]), DRAWS[name])
    cells = [f"{who['effective']:.0f} in {who['seconds']:.1f} s, R-hat {who['r-hat']:.2f}" for who in (run, nuts)]
    speed = run["effective"] / run["seconds"] / (nuts["effective"] / nuts["seconds"])
    return "| " + " | ".join([name, *cells, f"{speed:.1f}×"]) + " |"


def matching(binary: str, kind: str, error: float) -> Figures:
    """Asks for the peer's error, and then for less, until our measured error is no larger than it."""
    asked = error
    while (run := ours(binary, f"LogZ/trial-{kind}", f"-error={asked}", f"-runs={RUNS}"))["error"] > error and asked > error / 4:
        asked *= 0.8
    return run


def log_z(name: str, run: Figures, theirs: Figures) -> float:
    speed = theirs["seconds"] / run["seconds"]
    cells = [f"{who['error']:.2g} in {who['seconds']:.2f} s" for who in (run, theirs)]
    cells.append("the peer was stopped" if theirs.get("unfinished") else f"{speed:.1f}×")
    print("| " + " | ".join([name, *cells, f"{run['longest-with-compilation']:.1f} s", f"{run['warnings']:.0f}"]) + " |", flush=True)
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the package's test binary, from `go test -c`")
    parser.add_argument("folder", help="for the trained SPoT, the samples and the targets")
    parser.add_argument("rows", nargs="*", help="to measure, such as spot, trial-wells or boxed-shells; all by default")
    args = parser.parse_args()
    binary, folder = str(Path(args.binary).resolve()), Path(args.folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)

    def chosen(prefix: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if not args.rows or prefix + name in args.rows]

    print("| Target | Our effective samples | NumPyro's | Speed |\n" + "| --- " * 4 + "|")
    for name in chosen("", DRAWS):
        print(mixing(binary, folder, name), flush=True)
    print("\n| Target | Our error | The peer's | Speed | Our longest run, with compilation | Warnings |\n" + "| --- " * 6 + "|")
    output(binary, "-test.run=ExportTargets", f"-exchange={folder}")
    speeds = []
    for kind in chosen("trial-", KINDS):
        smc = peer("smc_peer.py", folder, kind, RUNS)
        speeds.append(log_z(f"trial-{kind}", matching(binary, kind, smc["error"]), smc))
    for name in chosen("boxed-", BOXED):
        log_z(f"boxed-{name}", ours(binary, f"LogZ/boxed-{name}", "-error=0.01", "-runs=5"), peer("nautilus_peer.py", name, 1, NAUTILUS_SECONDS))
    if speeds:
        print(f"\nThe geometric mean of the speeds against the SMC is {statistics.geometric_mean(speeds):.1f}×.")


if __name__ == "__main__":
    main()
