"""SZ3, SPERR and ZFP on one field, each at the best of several layouts.

    peers.py CODEC FIELD.npz...

Each file has `values` as [component, node, step], `positions` and an absolute `bound`. Prints JSON.
"""

import io
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float32]
Coded = tuple[int, Callable[[], Grid]]


def sz3(values: Grid, bound: float) -> Coded:
    from pysz import sz, szConfig, szErrorBoundMode

    config = szConfig()
    config.errorBoundMode, config.absErrorBound = szErrorBoundMode.ABS, bound
    stream = sz.compress(values, config)[0]
    return len(stream), lambda: sz.decompress(stream, np.float32, values.shape)[0]


def zfp(values: Grid, bound: float) -> Coded:
    import zfpy

    stream = zfpy.compress_numpy(values, tolerance=bound)
    return len(stream), lambda: zfpy.decompress_numpy(stream)


def sperr(values: Grid, bound: float) -> Coded:
    import h5py
    import hdf5plugin

    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        dataset = file.create_dataset("a", data=values, chunks=values.shape, **hdf5plugin.Sperr(absolute=bound))
        file.flush()
        size = dataset.id.get_storage_size()
    return size, lambda: h5py.File(buffer)["a"][...]


CODECS = {"SZ3": sz3, "SPERR": sperr, "ZFP": zfp}


def kd_order(positions: NDArray[Any], nodes: NDArray[Any]) -> NDArray[Any]:
    if len(nodes) <= 2:
        return nodes
    along = positions[nodes, np.ptp(positions[nodes], axis=0).argmax()]
    return np.concatenate([kd_order(positions, half) for half in np.split(nodes[along.argsort()], [len(nodes) // 2])])


def measure(name: str, path: str) -> dict[str, float]:
    """The order of the nodes is not charged for."""
    stored = np.load(path)
    values, bound = stored["values"], float(stored["bound"])
    trials = []
    for order in (slice(None), kd_order(stored["positions"], np.arange(values.shape[1]))):
        grid = values[:, order]
        for layout in (grid, grid.swapaxes(1, 2), grid.reshape(len(grid), -1))[: 3 if name == "SZ3" else 1]:
            components = np.ascontiguousarray(layout)
            start = time.perf_counter()
            coded = [CODECS[name](component, bound) for component in components]
            middle = time.perf_counter()
            decoded = [decode() for _, decode in coded]
            end = time.perf_counter()
            worst = max(float(np.abs(a.reshape(b.shape) - b).max()) for a, b in zip(decoded, components, strict=True))
            size = sum(size for size, _ in coded)
            trials.append({"bytes": size, "encode": middle - start, "decode": end - middle, "worst": worst / bound})
    return min(trials, key=lambda trial: trial["bytes"])


if __name__ == "__main__":
    print(json.dumps([measure(sys.argv[1], path) for path in sys.argv[2:]]))
