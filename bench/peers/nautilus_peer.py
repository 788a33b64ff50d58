"""nautilus at its defaults, with vectorised likelihoods: the second peer of mcmc.EstimateLogZ.

    nautilus_peer.py TARGET RUNS [SECONDS]    prints the root mean square error and the mean seconds

A run that has not ended after SECONDS is stopped, and counted in "unfinished".
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from nautilus import Sampler


class Boxed(NamedTuple):
    log_likelihood: Callable[[np.ndarray], np.ndarray]
    dim: int
    low: float
    high: float
    log_z: float


def egg_box(x: np.ndarray) -> np.ndarray:
    return (2 + np.cos(x / 2).prod(-1)) ** 5


def shells(x: np.ndarray) -> np.ndarray:
    across = (x[..., 1:] ** 2).sum(-1)
    left, right = (-((np.sqrt((x[..., 0] - centre) ** 2 + across) - 2) ** 2) / 0.02 for centre in (-3.5, 3.5))
    return np.logaddexp(left, right) - math.log(0.1 * math.sqrt(2 * math.pi))


def rosenbrock(x: np.ndarray) -> np.ndarray:
    a, b = x[..., :-1], x[..., 1:]
    return -(100 * (b - a**2) ** 2 + (1 - a) ** 2).sum(-1)


# ../targets_test.go has the same.
BOXED = {
    "egg-box": Boxed(egg_box, 2, 0, 10 * math.pi, 235.856),
    "shells": Boxed(shells, 30, -6, 6, -60.128),
    "rosenbrock": Boxed(rosenbrock, 10, -5, 5, -43.108),
}


def main() -> None:
    target, runs = BOXED[sys.argv[1]], int(sys.argv[2])
    limit = float(sys.argv[3]) if len(sys.argv) > 3 else math.inf
    errors, unfinished, start = [], 0, time.perf_counter()
    for seed in range(1, runs + 1):
        sampler = Sampler(lambda u: target.low + (target.high - target.low) * u, target.log_likelihood, n_dim=target.dim, vectorized=True, seed=seed)
        unfinished += not sampler.run(timeout=limit)
        errors.append(sampler.log_z - target.log_z)
    print(json.dumps({"error": math.hypot(*errors) / math.sqrt(runs), "seconds": (time.perf_counter() - start) / runs, "unfinished": unfinished}))


if __name__ == "__main__":
    main()
