"""Print log p(y|x) under an exported SFNN, MDN or Gaussian, using NumPy alone.

Usage: likelihood.py MODEL.npz < CASES.json, where the cases are {"X": rows, "Y": rows}.
It covers chains, complete inputs within the training range that are numbers or times,
and real outputs with Gaussian noise, bounds and grids.
"""

import itertools
import json
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Array = Any
Component = tuple[Array, Array, Array]  # the log weight, the mean and the log variance above the floor


def softplus(a: Array) -> Array:
    return np.logaddexp(0, a)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda a: np.exp(-softplus(-a)),
    "tanh": np.tanh,
    "ReLU": lambda a: np.maximum(a, 0),
    "swish": lambda a: a * np.exp(-softplus(-a)),
}


def dense(model: Any, name: str, below: Array) -> Array:
    return below @ model[name + "_w"] + model[name + "_b"]


def sfnn(model: Any, about: dict[str, Any], x: Array) -> Iterator[Component]:
    stochastic, outputs = about["stochastic"], len(model["y_mean"])
    for state in itertools.product([0, 1], repeat=sum(stochastic)):
        h, log_prior, bits = x, np.zeros(len(x)), np.array(state)
        for layer, count in enumerate(stochastic):
            logits = dense(model, f"layer{layer}", h)
            on, bits = bits[:count], bits[count:]
            log_prior += (on * logits[:, :count] - softplus(logits[:, :count])).sum(1)
            h = ACTIVATIONS[about["activation"]](logits)
            h[:, :count] = on
        readout, noise = dense(model, f"layer{len(stochastic)}", h), model["noise"]
        if about["varying_noise"]:
            noise = np.log(100) - softplus(np.log(100) - noise - readout[:, outputs:])
        yield log_prior, readout[:, :outputs], noise


def mdn(model: Any, x: Array) -> Iterator[Component]:
    for layer in itertools.takewhile(lambda n: f"layer{n}_w" in model, itertools.count()):
        x = np.tanh(dense(model, f"layer{layer}", x))
    logits = dense(model, "mix", x)
    log_weights = logits - np.logaddexp.reduce(logits, 1, keepdims=True)
    means, spreads = (dense(model, name, x).reshape(*logits.shape, -1) for name in ("means", "spreads"))
    for k in range(logits.shape[1]):
        yield log_weights[:, k], means[:, k], model["noise"] + spreads[:, k]


def features(model: Any, about: dict[str, Any], x: Array) -> Array:
    shortened = x.copy()
    for tail in about["tails"]:
        shortened[:, tail["column"]] = np.arcsinh((x[:, tail["column"]] - tail["centre"]) / tail["scale"])
    columns = [(shortened - model["x_mean"]) / model["x_scale"] @ model.get("x_whitening", np.eye(x.shape[1]))]
    for wave in about["waves"]:
        angle = 2 * np.pi * x[:, wave["column"], None] / wave["period"]
        columns += [np.sqrt(2) * np.sin(angle), np.sqrt(2) * np.cos(angle)]
    return np.hstack(columns) * model.get("gains", 1)


def log_prob(y: Array, mean: Array, variance: Array, warp: dict[str, Any] | None) -> Array:
    """The term of one output, given the mean and variance of its latent variable."""
    words = warp["support"].split() if warp else ["real"]
    ends = {"real": "..", "positive": "0.."}.get(words[0], words[0]).split("..")
    low, high = float(ends[0] or "-inf"), float(ends[1] or "inf")
    knee, shift = (warp.get("knee"), warp.get("shift", 0)) if warp else (None, 0)

    def z(y: Array) -> Array:
        if knee:
            v = np.maximum(y - low + shift, 1e-300)
            y = np.log(np.minimum(v, knee)) + np.maximum(v / knee - 1, 0)
        return (y - mean) / np.sqrt(variance)

    def cdf(y: Array) -> Array:
        return np.vectorize(math.erfc)(-z(y) / np.sqrt(2)) / 2

    if "grid" in words:
        half = float(words[words.index("grid") + 1]) / 2
        return np.log(np.where(y == high, 1, cdf(y + half)) - np.where(y == low, 0, cdf(y - half)))
    log_slope = -np.log(np.minimum(y - low + shift, knee)) if knee else 0
    return log_slope - (z(y) ** 2 + np.log(2 * np.pi * variance)) / 2 - np.log(cdf(high) - cdf(low))


def log_likelihood(model: Any, about: dict[str, Any], x: Array, y: Array) -> Array:
    if "links" in about:  # Each output is one column here.
        own = [{name.removeprefix(f"link{j}_"): a for name, a in model.items()} for j in range(y.shape[1])]
        return sum(log_likelihood(own[j], link, np.hstack([x, y[:, :j]]), y[:, [j]]) for j, link in enumerate(about["links"]))
    x, y, scale = features(model, about, x), y - x if about["skip"] else y, model["y_scale"]
    if about["kind"] != "baseline.gaussian":
        noisy = sfnn(model, about, x) if about["kind"] == "sfnn" else mdn(model, x)
        components = [(log_weight, mean, model["floor"] ** 2 + np.exp(noise)) for log_weight, mean, noise in noisy]
    elif "posterior" in model:
        design = np.hstack([x, np.ones((len(x), 1))])
        doubt = (design @ model["posterior"] * design).sum(1, keepdims=True)
        components = [(0, x @ model["slope"] + model["intercept"], model["covariance"] + doubt)]
    else:
        r, covariance = (y - model["y_mean"]) / scale - x @ model["slope"], model["covariance"]
        log_determinant = np.linalg.slogdet(2 * np.pi * covariance)[1]
        return -((r @ np.linalg.inv(covariance) * r).sum(1) + log_determinant) / 2 - np.log(scale).sum()
    warps, terms = about["warps"] or [None] * y.shape[1], []
    for log_weight, mean, variance in components:
        mean, variance = np.broadcast_arrays(model["y_mean"] + scale * mean, scale**2 * variance * model.get("inflation", 1))
        terms.append(log_weight + sum(log_prob(y[:, j], mean[:, j], variance[:, j], warp) for j, warp in enumerate(warps)))
    return np.logaddexp.reduce(terms, 0)


if __name__ == "__main__":
    cases = json.load(sys.stdin)
    arrays = dict(np.load(sys.argv[1]))
    description = json.loads(bytes(arrays["description"]))
    print(json.dumps(log_likelihood(arrays, description, np.array(cases["X"], float), np.array(cases["Y"], float)).tolist()))
