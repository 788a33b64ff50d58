"""The benchmark workloads in eager PyTorch. Prints {workload: median milliseconds}."""

import itertools
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

if torch.cuda.is_available():
    torch.set_default_device("cuda")


Pair = tuple[Tensor, Tensor]
Workload = Callable[[], Any]


def dense_layers(sizes: list[int], scale: float) -> nn.ModuleList:
    layers = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(sizes))
    for layer in layers:
        nn.init.normal_(layer.weight, std=scale)
    return layers


class SFNN(nn.Module):
    def __init__(self, d: int, h: int, stochastic: int) -> None:
        super().__init__()
        self.layers, self.stochastic = dense_layers([d, h, h, h, h, d], 0.1), stochastic
        self.log_var = nn.Parameter(torch.zeros(d))

    def hybrid(self, a: Tensor, m: int) -> Pair:
        s, d = a[..., : self.stochastic], a[..., self.stochastic :]
        h = (torch.rand(len(a), m, self.stochastic) < s.sigmoid()).float()
        return torch.cat([h, d.sigmoid().expand(-1, m, -1)], -1), (h * s - nn.functional.softplus(s)).sum(-1)

    def forward(self, x: Tensor, y: Tensor, m: int) -> Pair:
        """log p(y|h) and log p(h|x), each [batch, m]."""
        h2, prior2 = self.hybrid(self.layers[1](self.layers[0](x).sigmoid())[:, None], m)
        h3, prior3 = self.hybrid(self.layers[2](h2), m)
        squares = (self.layers[4](self.layers[3](h3).sigmoid()) - y[:, None]).square() @ (-self.log_var).exp()
        return -0.5 * (squares + (self.log_var + math.log(2 * math.pi)).sum()), prior2 + prior3


def sfnn_step(d: int, h: int, stochastic: int, m: int, repeat: int = 1) -> Workload:
    model, x, y = SFNN(d, h, stochastic), torch.randn(100, d), torch.randn(100, d)
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)

    def run() -> None:
        for _ in range(repeat):
            lik, prior = model(x, y, m)
            optimizer.zero_grad()
            (-(lik.detach().softmax(1) * (lik + prior)).sum(1).mean()).backward()
            optimizer.step()

    return run


def sfnn_eval() -> Workload:
    model, x, y = SFNN(2304, 128, 32), torch.randn(20, 2304), torch.randn(20, 2304)
    return torch.no_grad()(lambda: model(x, y, 1000)[0].logsumexp(1) - math.log(1000))


def spot_params(sizes: list[int]) -> list[Tensor]:
    layers = [p.detach() for layer in dense_layers(sizes, 0.05) for p in (layer.weight, layer.bias)]
    return [*layers, torch.zeros(sizes[-1]), torch.zeros(()), torch.zeros(sizes[0])]


def spot_energy(params: list[Tensor], v: Tensor) -> Tensor:
    *layers, log_alpha, log_var, b = params
    a = v
    for w, c in zip(layers[::2], layers[1::2], strict=False):
        a = nn.functional.linear(a, w, c).square().log1p()
    return v.square().sum(-1) * (-log_var).exp() + a @ log_alpha.exp() - v @ b


def hmc(energy: Callable[..., Tensor], v: Tensor, eps: float = 0.02, leaps: int = 20) -> Tensor:
    def energy_and_grad(u: Tensor) -> Pair:
        u = u.detach().requires_grad_()
        e = energy(u)
        return e.detach(), torch.autograd.grad(e.sum(), u)[0]

    u, p0 = v, torch.randn_like(v)
    (e0, g), p = energy_and_grad(v), p0
    for _ in range(leaps):
        p = p - eps / 2 * g
        u = u + eps * p
        e, g = energy_and_grad(u)
        p = p - eps / 2 * g
    gain = e0 - e + 0.5 * (p0.square() - p.square()).sum(-1)
    return torch.where((torch.rand_like(gain).log() < gain)[:, None], u, v)


def dem_update() -> Workload:
    params = [p.requires_grad_() for p in spot_params([176, 600, 600])]
    fast, chains, batch = [torch.zeros_like(p) for p in params], torch.randn(200, 176), torch.randn(200, 176)
    optimizer = torch.optim.SGD(params, 1e-4, momentum=0.9)

    def run() -> None:
        shifted = [p.detach() + f for p, f in zip(params, fast, strict=False)]
        chains.copy_(hmc(lambda v: spot_energy(shifted, v), chains))
        optimizer.zero_grad()
        (spot_energy(params, batch).mean() - spot_energy(params, chains).mean()).backward()
        optimizer.step()
        for p, f in zip(params, fast, strict=False):
            f.mul_(0.95).sub_(p.grad, alpha=1e-3)

    return run


def ais(temperatures: int = 20) -> Workload:
    params = spot_params([142, 284])

    def base(v: Tensor) -> Tensor:
        return 0.5 * v.square().sum(-1)

    def run() -> Tensor:
        v, log_w = torch.randn(256, 142), torch.zeros(256)
        for k in range(1, temperatures + 1):
            log_w += (base(v) - spot_energy(params, v)) / temperatures
            v = hmc(lambda v, beta=k / temperatures: (1 - beta) * base(v) + beta * spot_energy(params, v), v)
        return log_w

    return run


def matmul() -> Workload:
    a, b = torch.randn(1024, 1024), torch.randn(1024, 1024)
    return lambda: a @ b


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "sfnn-step": lambda: sfnn_step(2304, 128, 32, 50),
    "sfnn-eval": sfnn_eval,
    "sfnn-small": lambda: sfnn_step(1, 32, 8, 30, repeat=100),
    "dem-update": dem_update,
    "ais": ais,
    "matmul": matmul,
}


def median_ms(run: Workload, repeats: int = 9) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        run()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return round(statistics.median(times[1:]), 2)


if __name__ == "__main__":
    print(json.dumps({name: median_ms(WORKLOADS[name]()) for name in sys.argv[1:] or WORKLOADS}))
