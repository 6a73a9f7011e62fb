"""The time of one SIREN training step on the CPU, beside PyTorch's and JAX's compiled one.

    siren_step.py SERIES

nrf's figure is the difference between a long run and a short one, so all else cancels. Each
figure is the median of three turns.
"""

import itertools
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import torch
from common import nrf, print_table

BATCH = 1024
TURNS = 3


def loss(layers: Any, x: Any, y: Any) -> Any:
    for weights, bias in layers[:-1]:
        x = jnp.sin(30 * (x @ weights + bias))
    return jnp.mean((x @ layers[-1][0] + layers[-1][1] - y) ** 2)


@jax.jit
def adam_step(state: Any, x: Any, y: Any) -> Any:
    layers, mean, square = state
    gradient = jax.grad(loss)(layers, x, y)
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    return jax.tree.map(lambda w, m, s: w - 1e-4 * m / (jnp.sqrt(s) + 1e-8), layers, mean, square), mean, square


def jax_seconds(depth: int, width: int, steps: int) -> float:
    key = jax.random.key(0)
    shapes = itertools.pairwise([4, *[width] * depth, 4])
    layers = [(jax.random.normal(key, shape) / shape[0] ** 0.5 / 30, jnp.zeros(shape[1])) for shape in shapes]
    zeros, x = jax.tree.map(jnp.zeros_like, layers), jax.random.uniform(key, (BATCH, 4))
    state = jax.block_until_ready(adam_step((layers, zeros, zeros), x, x))
    start = time.perf_counter()
    for _ in range(steps):
        state = adam_step(state, x, x)
    jax.block_until_ready(state)
    return (time.perf_counter() - start) / steps


def torch_seconds(depth: int, width: int, steps: int) -> float:
    layers = torch.nn.ModuleList(torch.nn.Linear(*shape) for shape in itertools.pairwise([4, *[width] * depth, 4]))
    optimiser, samples = torch.optim.Adam(layers.parameters(), lr=1e-4, fused=True), torch.rand(BATCH, 4)

    def step() -> None:
        x = samples
        for layer in layers[:-1]:
            x = torch.sin(30 * layer(x))
        optimiser.zero_grad()
        torch.autograd.backward(torch.nn.functional.mse_loss(layers[-1](x), samples))
        optimiser.step()

    step()
    return timeit.timeit(step, number=steps) / steps


def nrf_seconds(series: str, depth: int, width: int, steps: int) -> float:
    settings = f"--model siren --bound none --device cpu --learning-rate 1e-4 --layers {depth} --width {width}"
    with tempfile.TemporaryDirectory() as folder:
        command = ["compress", series, "-o", Path(folder, "a.nrf"), "--force", "--batch", BATCH, *settings.split()]
        long, short = (nrf(*command, "--iterations", count).seconds for count in (steps + 10, 10))
    return (long - short) / steps


def rows(series: str) -> Iterator[list[str]]:
    for size in ((4, 128, 1000), (5, 512, 100)):
        turns = [(nrf_seconds(series, *size), torch_seconds(*size), jax_seconds(*size)) for _ in range(TURNS)]
        ours, *peers = (statistics.median(seconds) for seconds in zip(*turns, strict=True))
        yield [f"{size[0]}×{size[1]}", *(f"{each * 1e3:.1f}" for each in (ours, *peers)), f"{min(peers) / ours:.2f}"]


if __name__ == "__main__":
    print_table(["network", "nrf, ms", "PyTorch, ms", "JAX, ms", "faster peer ÷ nrf"], rows(sys.argv[1]))
