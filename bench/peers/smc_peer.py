"""Adaptive tempered SMC with HMC moves, in JAX: the peer of mcmc.EstimateLogZ.

    smc_peer.py FOLDER KIND tune    prints the settings with the least error in a second
    smc_peer.py FOLDER KIND RUNS    prints the root mean square error and the mean seconds of runs that take about a second
"""

import functools
import itertools
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax, random
from jax.scipy.special import logsumexp
from targets import Solved, load


class Settings(NamedTuple):
    deviation: float  # of the Gaussian base
    keep: float  # the share of particles that stay effective at each temperature
    moves: int
    leapfrogs: int


# Each kind's own, chosen on the benchmark's target with other seeds. Ours has one recipe for all.
TUNED = {
    "wells": Settings(1.5, 0.97, 4, 5),
    "funnel": Settings(1.5, 0.9, 8, 20),
    "rosenbrock": Settings(5.0, 0.97, 2, 10),
    "shells": Settings(2.0, 0.8, 2, 2),
    "schools": Settings(8.0, 0.8, 4, 20),
    "branch": Settings(1.5, 0.5, 0, 2),
    "scattered": Settings(50.0, 0.9, 2, 2),
    "unequal": Settings(8.0, 0.97, 1, 2),
}
CHOICES: dict[str, list[Any]] = {
    "deviation": [1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0, 30.0, 50.0],
    "keep": [0.05, 0.2, 0.5, 0.8, 0.9, 0.97, 0.99],
    "moves": [0, 1, 2, 4, 8, 16],
    "leapfrogs": [2, 5, 10, 20, 40],
}


class Population(NamedTuple):
    v: Array
    beta: Array
    log_z: Array
    log_step: Array
    key: Array


def sampler(target: Solved, particles: int) -> Callable[[Array, Settings], Array]:
    """Returns the whole run as one compiled function of the key and the settings."""

    def run(key: Array, s: Settings) -> Array:
        def base(v: Array) -> Array:
            return 0.5 * (v**2).sum() / s.deviation**2 + target.dim * jnp.log(math.sqrt(2 * math.pi) * s.deviation)

        def stride(gaps: Array, limit: Array) -> Array:
            def allows(step: Array) -> Array:
                weights = jnp.exp(step * (gaps - gaps.max()))
                return weights.sum() ** 2 >= s.keep * particles * (weights**2).sum()

            def bisect(_: Array, ends: tuple[Array, Array]) -> tuple[Array, Array]:
                middle = jnp.sqrt(ends[0] * ends[1])
                fits = allows(middle)
                return jnp.where(fits, middle, ends[0]), jnp.where(fits, ends[1], middle)

            return jnp.where(allows(limit), limit, lax.fori_loop(0, 10, bisect, (1e-9 * limit, limit))[0])

        def stage(p: Population) -> Population:
            gaps = jnp.nan_to_num(jax.vmap(lambda v: base(v) - target.energy(v))(p.v), nan=-1e30, neginf=-1e30)
            step = stride(gaps, 1 - p.beta)
            beta = jnp.where(step >= 1 - p.beta, 1.0, p.beta + step)
            key, resampling, moving = random.split(p.key, 3)
            rungs = (jnp.arange(particles) + random.uniform(resampling)) / particles
            v = p.v[jnp.searchsorted(jnp.cumsum(jax.nn.softmax(step * gaps)), rungs).clip(max=particles - 1)]
            scale = v.std(0)
            at = jax.vmap(jax.value_and_grad(lambda v: (1 - beta) * base(v) + beta * target.energy(v)))

            def move(i: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
                v, energy, gradient, log_step = state
                keys = random.split(random.fold_in(moving, i), 3)
                size = jnp.exp(log_step) * 1.5 * jnp.sqrt(random.uniform(keys[0], (particles, 1))) * scale
                start = random.normal(keys[1], v.shape)

                def leap(_: Array, t: tuple[Array, ...]) -> tuple[Array, ...]:
                    momentum = t[1] - size * at(t[0])[1]
                    return t[0] + size * momentum, momentum

                momentum = start - size / 2 * gradient
                to, momentum = lax.fori_loop(1, s.leapfrogs, leap, (v + size * momentum, momentum))
                there, slope = at(to)
                gain = there - energy + 0.5 * ((momentum - size / 2 * slope) ** 2 - start**2).sum(1)
                acceptance = jnp.where(jnp.isfinite(gain), jnp.exp(-jnp.maximum(gain, 0)), 0)
                take = random.uniform(keys[2], gain.shape) < acceptance
                kept = jnp.where(take[:, None], to, v), jnp.where(take, there, energy), jnp.where(take[:, None], slope, gradient)
                return *kept, log_step + acceptance.mean() - 0.7

            moves = jnp.where(beta < 1, s.moves, 0)  # Moves at the last temperature would not change log Z.
            v, _, _, log_step = lax.fori_loop(0, moves, move, (v, *at(v), p.log_step))
            return Population(v, beta, p.log_z + logsumexp(step * gaps) - math.log(particles), log_step, key)

        key, drawing = random.split(key)
        v = s.deviation * random.normal(drawing, (particles, target.dim))
        first = Population(v, jnp.float32(0), jnp.float32(0), jnp.float32(math.log(0.5 / target.dim**0.25)), key)
        return lax.while_loop(lambda p: p.beta < 1, stage, first).log_z

    return jax.jit(run)


class Measured(NamedTuple):
    error: float  # the root mean square
    bias: float  # as much of the mean error as its noise does not explain
    deviation: float
    seconds: float

    def error_after(self, seconds: float) -> float:
        """The error to expect with as many particles as that time allows. It serves only to choose settings."""
        return math.sqrt(self.bias**2 + self.deviation**2 * self.seconds / seconds)


def measure(run: Callable[[Array, Settings], Array], target: Solved, s: Settings, seeds: range, clock: Callable[[], float]) -> Measured:
    start = clock()
    errors = [float(run(random.key(seed), s)) - target.log_z for seed in seeds]
    seconds, deviation = (clock() - start) / len(seeds), statistics.stdev(errors)
    bias = math.sqrt(max(0, statistics.mean(errors) ** 2 - 4 * deviation**2 / len(seeds)))
    return Measured(math.hypot(*errors) / math.sqrt(len(errors)), bias, deviation, seconds)


def tune(target: Solved, best: Settings, particles: int = 1024) -> Settings:
    """Descends one setting at a time on the error after two CPU seconds, which other work does not disturb. Its seeds are its own."""
    run = sampler(target, particles)
    run(random.key(0), best).block_until_ready()

    @functools.cache
    def cost(s: Settings) -> float:
        measured = measure(run, target, s, range(1000, 1012), time.process_time)
        print(s, measured, file=sys.stderr, flush=True)
        return measured.error_after(2)

    for _, (name, values) in itertools.product(range(2), CHOICES.items()):
        here = values.index(getattr(best, name))
        best = min((best._replace(**{name: value}) for value in values[max(0, here - 1) : here + 2]), key=cost)
    return best


def lasting_a_second(target: Solved, s: Settings) -> tuple[Callable[[Array, Settings], Array], int]:
    """Returns the compiled sampler with as many particles as take about a second."""
    particles = 2048
    for last in (False, False, True):
        run = sampler(target, particles)
        run(random.key(0), s).block_until_ready()
        seconds = measure(run, target, s, range(2000, 2002), time.perf_counter).seconds
        if last or 0.8 < seconds < 1.25:
            break
        particles = 64 * math.ceil(particles / seconds / 64)
    return run, particles


def main() -> None:
    target, settings = load(Path(sys.argv[1]), sys.argv[2]), TUNED[sys.argv[2]]
    if sys.argv[3] == "tune":
        print(tune(target, settings))
        return
    run, particles = lasting_a_second(target, settings)
    measured = measure(run, target, settings, range(1, 1 + int(sys.argv[3])), time.perf_counter)
    print(json.dumps({"particles": particles, **measured._asdict()}))


if __name__ == "__main__":
    main()
