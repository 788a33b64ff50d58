"""Sets the samplers beside NumPyro's NUTS and an SMC in JAX, and prints the times to an answer as Markdown."""

import argparse
import json
import re
import sys
from pathlib import Path

import numpy as np
from compare import output

sys.path.insert(0, str(Path(__file__).parent / "peers"))
from nuts_peer import diagnose

Figures = dict[str, float]

# The SPoT mixes slowly, and an effective sample size means little until it is many times the number of chains.
DRAWS = {"gaussian": 1000, "spot": 5000}

# Enough particles to keep both cores busy.
SMC_PARTICLES = {"grid": 1 << 20, "funnel": 1 << 12, "many-well": 1 << 13}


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


def log_z(binary: str, name: str) -> str:
    run, smc = ours(binary, f"LogZ/{name}"), peer("smc_peer.py", name, SMC_PARTICLES[name])
    needed = smc["seconds"] * (smc["error"] / run["error"]) ** 2  # if its error were all noise, which favours it
    cells = [name, f"{run['error']:.4f} in {run['seconds']:.1f} s", f"{run['longest-with-compilation']:.1f} s", f"{run['warnings']:.0f}"]
    return "| " + " | ".join([*cells, f"{smc['error']:.4f} in {smc['seconds']:.2f} s", f"{needed / run['seconds']:.3g}×"]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the package's test binary, from `go test -c`")
    parser.add_argument("folder", help="for the trained SPoT and the samples")
    args = parser.parse_args()
    binary, folder = str(Path(args.binary).resolve()), Path(args.folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print("| Target | Our effective samples | NumPyro's | Speed |\n" + "| --- " * 4 + "|")
    for name in DRAWS:
        print(mixing(binary, folder, name), flush=True)
    print("\n| Target | Our error | Longest run, with compilation | Warnings | The SMC's error | Speed at our error |\n" + "| --- " * 6 + "|")
    for name in SMC_PARTICLES:
        print(log_z(binary, name), flush=True)


if __name__ == "__main__":
    main()
