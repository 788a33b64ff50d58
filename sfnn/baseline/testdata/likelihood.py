"""Print log p(y|x) under an exported SFNN, MDN or Gaussian, using NumPy alone.

Usage: likelihood.py MODEL.npz < CASES.json, where the cases are {"X": rows, "Y": rows}.
It covers complete inputs, and real outputs with Gaussian noise.
"""

import itertools
import json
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


def log_likelihood(model: Any, x: Array, y: Array) -> Array:
    about = json.loads(bytes(model["description"]))
    y = ((y - x if about["skip"] else y) - model["y_mean"]) / model["y_scale"]
    x = (x - model["x_mean"]) / model["x_scale"]
    if "x_whitening" in model:
        x = x @ model["x_whitening"]
    terms = []
    if about["kind"] == "baseline.gaussian":
        r, covariance = y - x @ model["slope"], model["covariance"]
        terms.append(-((r @ np.linalg.inv(covariance) * r).sum(1) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2)
    else:
        for log_weight, mean, noise in sfnn(model, about, x) if about["kind"] == "sfnn" else mdn(model, x):
            variance = model["floor"] ** 2 + np.exp(noise)
            terms.append(log_weight - ((y - mean) ** 2 / variance + np.log(2 * np.pi * variance)).sum(1) / 2)
    return np.logaddexp.reduce(terms, 0) - np.log(model["y_scale"]).sum()


if __name__ == "__main__":
    cases = json.load(sys.stdin)
    print(json.dumps(log_likelihood(np.load(sys.argv[1]), np.array(cases["X"]), np.array(cases["Y"])).tolist()))
