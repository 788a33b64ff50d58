"""NumPyro's NUTS with vectorised chains and its usual warm-up: the peer of mcmc.Sample.

    nuts_peer.py FOLDER TARGET CHAINS DRAWS    prints the seconds, the effective sample size and R-hat
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, random
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from numpyro.infer import MCMC, NUTS

Energy = Callable[[Array], Array]


def diagnose(draws: np.ndarray) -> dict[str, float]:
    """The worst effective sample size and R-hat of any dimension's place or spread, for [chains, draws, D]."""
    both = draws, np.abs(draws - np.median(draws, axis=(0, 1)))
    return {"effective": float(min(effective_sample_size(x).min() for x in both)), "r-hat": float(max(split_gelman_rubin(x).max() for x in both))}


def gaussian() -> tuple[Energy, int]:
    deviations = jnp.logspace(-2, 2, 100)
    return lambda v: 0.5 * ((v / deviations) ** 2).sum(), 100


def spot(folder: Path) -> tuple[Energy, int]:
    p = json.loads((folder / "spot.json").read_text())
    layers = [(jnp.array(w).reshape(len(c), -1).T, jnp.array(c)) for w, c in zip(p["weights"], p["biases"], strict=True)]
    alpha, b = jnp.array(p["alpha"]), jnp.array(p["b"])

    def energy(v: Array) -> Array:
        a = v
        for w, c in layers:
            a = jnp.log(1 + (a @ w + c) ** 2)
        return v @ v / p["sigma"] ** 2 + a @ alpha - v @ b

    np.testing.assert_allclose(energy(jnp.array(p["point"])), p["energy"], rtol=1e-4, atol=1e-3)
    return energy, len(b)


def main() -> None:
    folder, name, chains, length = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
    energy, dim = gaussian() if name == "gaussian" else spot(folder)

    def sample(key: Array, start: Array) -> Array:
        mcmc = MCMC(NUTS(potential_fn=energy), num_warmup=1000, num_samples=length, num_chains=chains, chain_method="vectorized", progress_bar=False)
        mcmc.run(key, init_params=start)
        return mcmc.get_samples(group_by_chain=True)

    arguments = random.PRNGKey(1), random.normal(random.PRNGKey(2), (chains, dim))
    compiled = jax.jit(sample).lower(*arguments).compile()
    start = time.perf_counter()
    draws = np.asarray(compiled(*arguments))
    print(json.dumps({"seconds": time.perf_counter() - start, **diagnose(draws)}))


if __name__ == "__main__":
    main()
