"""Trains sbi's neural posterior estimation at its defaults, and prints its seconds as JSON.

    sbi_peer.py FOLDER BOUND ESTIMATOR

FOLDER has the simulations and observations that BenchmarkInverse wrote, and receives the draws. The prior is flat within ±BOUND.
"""

import contextlib
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from sbi.inference import NPE
from sbi.utils import BoxUniform


def main(folder: Path, bound: float, estimator: str) -> None:
    def load(name: str) -> torch.Tensor:
        return torch.as_tensor(np.load(folder / f"{name}.npy"), dtype=torch.float32)

    torch.manual_seed(1)
    theta, x = load("theta"), load("x")
    half = torch.full((theta.shape[1],), bound)
    with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):  # It writes logs where it runs.
        inference = NPE(BoxUniform(-half, half), density_estimator=estimator, show_progress_bars=False)
        start = time.perf_counter()
        inference.append_simulations(theta, x).train()
        seconds = time.perf_counter() - start
        posterior = inference.build_posterior()
        for k in range(len(list(folder.glob("observation*.npy")))):
            draws = posterior.sample((len(load(f"reference{k}")),), x=load(f"observation{k}"), show_progress_bars=False)
            np.save(folder / f"{estimator}{k}.npy", draws.numpy())
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), float(sys.argv[2]), sys.argv[3])
