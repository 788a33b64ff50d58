"""The targets of the log Z trial, as energies of one point. ../targets_test.go has the same, and draws their numbers."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp

Energy = Callable[[Array], Array]


class Solved(NamedTuple):
    energy: Energy
    dim: int
    log_z: float


def wells(u: Array) -> Array:
    a, b = jnp.split(u, 2)
    return (a**2 * (a**2 - 6) + 0.5 * (b**2 - a)).sum()


def funnel(u: Array) -> Array:
    return u[0] ** 2 / 18 + 4.5 * u[0] + 0.5 * (u[1:] ** 2).sum() * jnp.exp(-u[0])


def rosenbrock(u: Array) -> Array:
    a, b = jnp.split(u, 2)
    return (0.5 * (a - 1) ** 2 + (b - a**2) ** 2 / 0.2).sum()


def schools(u: Array) -> Array:
    def normal(gap: Array, log_deviation: Array | float) -> Array:
        return (0.5 * (gap * jnp.exp(-log_deviation)) ** 2 + log_deviation + 0.5 * math.log(2 * math.pi)).sum()

    theta, mu, log_tau = u[:8], u[8], u[9]
    y, sigma = jnp.array([28.0, 8, -3, 7, -1, 1, 18, 12]), jnp.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    cauchy = jnp.log1p((jnp.exp(log_tau) / 5) ** 2) - log_tau + math.log(2.5 * math.pi)
    return cauchy + normal(mu, math.log(5)) + normal(theta - mu, log_tau) + normal(y - theta, jnp.log(sigma))


def branch(u: Array) -> Array:
    return jnp.where(u > 0, u * jnp.sqrt(u), 0.5 * u**2).sum()


def plain(drawn: dict[str, Any]) -> Energy:
    if drawn["Centres"] is None:
        return {f.__name__: f for f in (wells, funnel, rosenbrock, schools, branch)}[drawn["Kind"]]
    centres = jnp.array(drawn["Centres"]).reshape(-1, drawn["Dim"])
    if drawn["Kind"] == "shells":
        return lambda u: -logsumexp((jnp.sqrt(((u - centres) ** 2).sum(1)) - 2) ** 2 / -0.02)
    s = jnp.array(drawn["Deviations"])
    return lambda u: -logsumexp(-0.5 * ((u - centres) ** 2).sum(1) / s**2 - drawn["Dim"] * jnp.log(s))


def load(folder: Path, kind: str) -> Solved:
    """Reads a target that TestExportTargets left, and checks its energy against Go's."""
    drawn = next(d for d in json.loads((folder / "targets.json").read_text()) if d["Kind"] == kind)
    energy, change, shift = plain(drawn), jnp.array(drawn["Change"]).reshape(drawn["Dim"], -1), jnp.array(drawn["Shift"])
    solved = Solved(lambda v: energy((v - shift) @ change), drawn["Dim"], drawn["LogZ"])
    np.testing.assert_allclose(solved.energy(jnp.array(drawn["Point"])), drawn["Energy"], rtol=1e-4, atol=1e-3)
    return solved
