"""Sets the SFNN beside sbi on inverse problems, on the same simulations, and prints each one's C2ST and seconds as Markdown."""

import argparse
import json
import re
import sys
from pathlib import Path

import numpy as np
from compare import output
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier

BOUNDS = {"two_moons": 1, "gaussian_mixture": 10, "slcp": 3}
OBSERVATIONS, FOLDS = 10, 5


def c2st(folder: Path, model: str, k: int, folds: int) -> float:
    """The test of Lueckmann et al., on the first so many of its five folds."""
    reference, draws = np.load(folder / f"reference{k}.npy"), np.load(folder / f"{model}{k}.npy")
    x = ((np.vstack([reference, draws]) - reference.mean(0)) / reference.std(0)).astype(np.float32)
    labels = np.repeat([0, 1], [len(reference), len(draws)])
    net = MLPClassifier((10 * x.shape[1],) * 2, max_iter=10000, random_state=1)
    splits = list(KFold(FOLDS, shuffle=True, random_state=1).split(x))[:folds]
    return float(cross_val_score(net, x, labels, cv=splits, n_jobs=-1).mean())


def fit(args: argparse.Namespace, task: str, count: int, model: str, folder: Path) -> float:
    """Leaves the model's draws in the folder, and returns its seconds."""
    if model != "sfnn":
        return json.loads(output(sys.executable, "peers/sbi_peer.py", str(folder), str(BOUNDS[task]), model))["seconds"]
    flags = [f"-sbibm={Path(args.data).resolve() if args.data else ''}", f"-posteriors={folder}", f"-simulations={count}"]
    report = output(str(Path(args.binary).resolve()), "-test.run=^$", f"-test.bench=Inverse/{task}$", "-test.benchtime=1x", *flags)
    return float(re.findall(r"([\d.]+) seconds", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the package's test binary, from `go test -c`")
    parser.add_argument("folder", help="for the simulations and the draws")
    parser.add_argument("--data", default="", help="the folder that holds sbibm; without it there is only two moons")
    parser.add_argument("--simulations", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--peers", nargs="*", default=["maf", "nsf"], help="sbi's density estimators")
    parser.add_argument("--folds", type=int, default=FOLDS)
    args = parser.parse_args()
    fits = []
    for task in BOUNDS if args.data else ["two_moons"]:  # All the timings come first, since only they need an idle machine.
        for count in args.simulations:
            folder = Path(args.folder).resolve() / f"{task}-{count}"
            folder.mkdir(parents=True, exist_ok=True)
            fits += [(task, count, model, folder, fit(args, task, count, model, folder)) for model in ["sfnn", *args.peers]]
    print("| Task | Simulations | Model | C2ST | Seconds |\n" + "| --- " * 5 + "|", flush=True)
    for task, count, model, folder, seconds in fits:
        score = np.mean([c2st(folder, model, k, args.folds) for k in range(OBSERVATIONS)])
        print(f"| {task} | {count} | {model} | {score:.3f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
