"""The time of one SIREN training step on the CPU, beside JAX's compiled one.

    siren_step.py SERIES

nrf's figure is the difference between a long run and a short one, so all else cancels.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from common import nrf, print_table

BATCH = 1024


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


def rows(series: str, archive: Path) -> Iterator[list[str]]:
    for depth, width, steps in ((4, 128, 1500), (5, 512, 100)):
        settings = f"--model siren --bound none --device cpu --learning-rate 1e-4 --layers {depth} --width {width}"
        command = ["compress", series, "-o", archive, "--force", "--batch", BATCH, *settings.split(), "--iterations"]
        ours = (nrf(*command, steps + 10).seconds - nrf(*command, 10).seconds) / steps
        theirs = jax_seconds(depth, width, steps)
        yield [f"{depth}×{width}", f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{theirs / ours:.2f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["network", "nrf ms", "JAX ms", "JAX ÷ nrf"], rows(sys.argv[1], Path(folder, "a.nrf")))
