"""The benchmark workloads in JAX, jit-compiled. Prints {workload: median milliseconds}."""

import functools
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax, nn, random

jax.config.update("jax_default_matmul_precision", "highest")  # as in ours and PyTorch: a GPU's default is TF32

Tree = Any  # arrays in nested tuples and lists
Pair = tuple[Array, Array]
Workload = Callable[[], Tree]


def normal(seed: int, scale: float, *shape: int) -> Array:
    return scale * random.normal(random.key(seed), shape)


def sfnn_params(d: int, h: int) -> Tree:
    sizes = [d, h, h, h, h, d]
    layers = [(normal(i, 0.1, a, b), jnp.zeros(b)) for i, (a, b) in enumerate(itertools.pairwise(sizes))]
    return layers, jnp.zeros(d)


def sfnn_terms(params: Tree, key: Array, x: Array, y: Array, m: int, stochastic: int, gram: bool) -> Pair:
    """log p(y|h) and log p(h|x), each [batch, m]."""
    layers, log_var = params

    def dense(i: int, a: Array) -> Array:
        return a @ layers[i][0] + layers[i][1]

    def hybrid(key: Array, a: Array) -> Pair:
        s, d = a[..., :stochastic], a[..., stochastic:]
        h = (random.uniform(key, (len(x), m, stochastic)) < nn.sigmoid(s)).astype(a.dtype)
        d = jnp.broadcast_to(nn.sigmoid(d), (len(x), m, d.shape[-1]))
        return jnp.concatenate([h, d], -1), (h * s - nn.softplus(s)).sum(-1)

    k2, k3 = random.split(key)
    h2, prior2 = hybrid(k2, dense(1, nn.sigmoid(dense(0, x)))[:, None])
    h3, prior3 = hybrid(k3, dense(2, h2))
    h4, precision = nn.sigmoid(dense(3, h3)), jnp.exp(-log_var)
    if gram:
        w, r = layers[4][0], y - layers[4][1]
        wp = w * precision
        squares = (h4 * (h4 @ (wp @ w.T) - 2 * (r @ wp.T)[:, None])).sum(-1) + (r * r * precision).sum(-1)[:, None]
    else:
        squares = ((dense(4, h4) - y[:, None]) ** 2 * precision).sum(-1)
    return -0.5 * (squares + (log_var + jnp.log(2 * jnp.pi)).sum()), prior2 + prior3


def ascend(params: Tree, velocity: Tree, grads: Tree) -> Tree:
    velocity = jax.tree.map(lambda v, g: 0.9 * v + 1e-4 * g, velocity, grads)
    return jax.tree.map(jnp.add, params, velocity), velocity


def sfnn_step(d: int, h: int, stochastic: int, m: int, gram: bool = False, repeat: int = 1) -> Workload:
    x, y, params = normal(10, 1, 100, d), normal(11, 1, 100, d), sfnn_params(d, h)

    def q(params: Tree, key: Array, x: Array, y: Array) -> Array:
        lik, prior = sfnn_terms(params, key, x, y, m, stochastic, gram)
        return (lax.stop_gradient(nn.softmax(lik, 1)) * (lik + prior)).sum(1).mean()

    @jax.jit
    def run(state: Tree, key: Array, x: Array, y: Array) -> Tree:
        def step(state: Tree, key: Array) -> Tree:
            return ascend(state[0], state[1], jax.grad(q)(state[0], key, x, y)), None

        return step(state, key)[0] if repeat == 1 else lax.scan(step, state, random.split(key, repeat))[0]

    return functools.partial(run, (params, jax.tree.map(jnp.zeros_like, params)), random.key(0), x, y)


def sfnn_eval(gram: bool = False) -> Workload:
    @jax.jit
    def run(params: Tree, key: Array, x: Array, y: Array) -> Array:
        return nn.logsumexp(sfnn_terms(params, key, x, y, 1000, 32, gram)[0], 1) - jnp.log(1000)

    return functools.partial(
        run, sfnn_params(2304, 128), random.key(0), normal(10, 1, 20, 2304), normal(11, 1, 20, 2304)
    )


def spot_params(sizes: list[int]) -> Tree:
    layers = [(normal(i, 0.05, a, b), jnp.zeros(b)) for i, (a, b) in enumerate(itertools.pairwise(sizes))]
    return layers, jnp.zeros(sizes[-1]), jnp.zeros(()), jnp.zeros(sizes[0])


def spot_energy(params: Tree, v: Array) -> Array:
    layers, log_alpha, log_var, b = params
    a = v
    for w, c in layers:
        a = jnp.log1p((a @ w + c) ** 2)
    return (v * v).sum(-1) * jnp.exp(-log_var) + a @ jnp.exp(log_alpha) - v @ b


def hmc(energy: Callable[[Array], Array], key: Array, v: Array, eps: float = 0.02, leaps: int = 20) -> Array:
    grad = jax.grad(lambda v: energy(v).sum())
    k1, k2 = random.split(key)
    p0 = random.normal(k1, v.shape)

    def leap(_: Array, s: Tree) -> Tree:
        u, p, g = s
        p = p - eps / 2 * g
        u = u + eps * p
        g = grad(u)
        return u, p - eps / 2 * g, g

    u, p, _ = lax.fori_loop(0, leaps, leap, (v, p0, grad(v)))
    gain = energy(v) - energy(u) + 0.5 * (p0 * p0 - p * p).sum(-1)
    return jnp.where((jnp.log(random.uniform(k2, gain.shape)) < gain)[:, None], u, v)


def dem_update() -> Workload:
    params = spot_params([176, 600, 600])

    @jax.jit
    def run(params: Tree, velocity: Tree, fast: Tree, key: Array, chains: Array, batch: Array) -> Tree:
        chains = hmc(functools.partial(spot_energy, jax.tree.map(jnp.add, params, fast)), key, chains)
        grads = jax.grad(lambda p: spot_energy(p, chains).mean() - spot_energy(p, batch).mean())(params)
        return ascend(params, velocity, grads), jax.tree.map(lambda f, g: 0.95 * f + 1e-3 * g, fast, grads), chains

    zeros = jax.tree.map(jnp.zeros_like, params)
    return functools.partial(run, params, zeros, zeros, random.key(0), normal(10, 1, 200, 176), normal(11, 1, 200, 176))


def ais(temperatures: int = 20) -> Workload:
    @jax.jit
    def run(params: Tree, key: Array, v: Array) -> Tree:
        def base(v: Array) -> Array:
            return 0.5 * (v * v).sum(-1)

        def step(state: Pair, item: Pair) -> Tree:
            (v, log_w), (key, beta) = state, item
            log_w += (base(v) - spot_energy(params, v)) / temperatures
            return (hmc(lambda v: (1 - beta) * base(v) + beta * spot_energy(params, v), key, v), log_w), None

        betas = jnp.arange(1, temperatures + 1) / temperatures
        return lax.scan(step, (v, jnp.zeros(len(v))), (random.split(key, temperatures), betas))[0]

    return functools.partial(run, spot_params([142, 284]), random.key(0), normal(10, 1, 256, 142))


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "sfnn-step": lambda: sfnn_step(2304, 128, 32, 50),
    "sfnn-step-gram": lambda: sfnn_step(2304, 128, 32, 50, gram=True),
    "sfnn-eval": sfnn_eval,
    "sfnn-eval-gram": lambda: sfnn_eval(gram=True),
    "sfnn-small": lambda: sfnn_step(1, 32, 8, 30, repeat=100),
    "dem-update": dem_update,
    "ais": ais,
    "matmul": lambda: functools.partial(jax.jit(jnp.matmul), normal(0, 1, 1024, 1024), normal(1, 1, 1024, 1024)),
}


def median_ms(run: Workload, repeats: int = 9) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        jax.block_until_ready(run())
        times.append(1e3 * (time.perf_counter() - start))
    return round(statistics.median(times[1:]), 2)


if __name__ == "__main__":
    print(json.dumps({name: median_ms(WORKLOADS[name]()) for name in sys.argv[1:] or WORKLOADS}))
