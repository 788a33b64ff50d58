"""What the latency benchmark's IPython cells call: the same data, net and plot as ours, with JAX warm."""

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
from jax import Array, lax, nn, random
from jax_peer import Tree, ascend, sfnn_params, sfnn_terms

WIDTH, STOCHASTIC, SAMPLES, BATCH, STEPS = 32, 8, 30, 100, 200


def draw(cases: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    y = rng.random((cases, 1), np.float32)
    return y + 0.3 * np.sin(2 * np.pi * y) + 0.2 * rng.random((cases, 1), np.float32) - 0.1, y


def plot(x: np.ndarray, y: Array | np.ndarray) -> None:
    plt.plot(x[:, 0], y[:, 0], ".")
    plt.xlabel("x")
    plt.ylabel("y")
    plt.show()


@jax.jit
def train(seed: int, x: Array, y: Array) -> Tree:
    def objective(params: Tree, key: Array) -> Array:
        pick, key = random.split(key)
        rows = random.randint(pick, (BATCH,), 0, len(x))
        lik, prior = sfnn_terms(params, key, x[rows], y[rows], SAMPLES, STOCHASTIC, gram=False)
        return (lax.stop_gradient(nn.softmax(lik, 1)) * (lik + prior)).sum(1).mean()

    def step(state: Tree, key: Array) -> Tree:
        return ascend(state[0], state[1], jax.grad(objective)(state[0], key)), None

    params = sfnn_params(1, WIDTH)
    return lax.scan(step, (params, jax.tree.map(jnp.zeros_like, params)), random.split(random.key(seed), STEPS))[0][0]


@jax.jit
def sample(params: Tree, x: Array, seed: int) -> Array:
    (layers, log_var), keys = params, random.split(random.key(seed), 5)
    for i, (w, b) in enumerate(layers[:-1]):
        x = nn.sigmoid(x @ w + b)
        if i in (1, 2):
            x = x.at[:, :STOCHASTIC].set(random.uniform(keys[i], (len(x), STOCHASTIC)) < x[:, :STOCHASTIC])
    mean = x @ layers[-1][0] + layers[-1][1]
    return mean + jnp.exp(log_var / 2) * random.normal(keys[4], mean.shape)


@jax.jit
def sum_of_squares(x: Array) -> Array:
    return (x * x).sum()
