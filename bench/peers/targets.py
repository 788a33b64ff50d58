"""The targets of the sampler benchmarks, as energies of one point. ../targets_test.go has the same."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import logsumexp


class Solved(NamedTuple):
    energy: Callable[[Array], Array]
    dim: int
    log_z: float


CENTRES = jnp.array([[x, y] for x in range(-10, 11, 5) for y in range(-10, 11, 5)], dtype=jnp.float32)


def grid(v: Array) -> Array:
    return math.log(25 * 2 * math.pi * 0.3) - logsumexp(((v[:, None] - CENTRES.T) ** 2).sum(0) / -0.6)


def funnel(v: Array) -> Array:
    neck = v[0] ** 2 / 18 + 4.5 * v[0]
    return neck + 0.5 * (v[1:] ** 2).sum() * jnp.exp(-v[0]) + 5 * math.log(2 * math.pi) + math.log(3)


def many_well(v: Array) -> Array:
    a, b = v[:16], v[16:]
    return (a**2 * (a**2 - 6) + 0.5 * (b**2 - a)).sum()


SOLVED = {"grid": Solved(grid, 2, 0.0), "funnel": Solved(funnel, 10, 0.0), "many-well": Solved(many_well, 32, 164.695675)}
