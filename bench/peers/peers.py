#!/usr/bin/python3
"""Microseconds per SGD step of what a user would write instead.

    peers.py PEER N DIM

PEER is ramp (C), numpy, numba or langevin (NumPy with a temperature) on the `isotropic` problem,
or relu or tanh (C) with a, b and w trained.

Everything favours the peer: plain float32, samples made beforehand, compilation excluded, best of three.
"""
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

RATE = 20 * 1e-6  # 2ε times the activation's slope, which is 10 between 0.5 and 1.5
Run = Callable[[], object]
BUILT = tempfile.TemporaryDirectory()


def numpy_peer(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> Run:
    from scipy.linalg.blas import sgemv, sger

    def run() -> None:
        for xk, yk in zip(x, y):
            z = sgemv(1.0, w.T, xk, trans=1)
            residual = yk - (10 * np.clip(z, 0.5, 1.5).mean() - 7.5)
            sger(RATE * residual, xk, ((z > 0.5) & (z < 1.5)).astype("f4"), a=w.T, overwrite_a=1)

    return run


def langevin_peer(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> Run:
    rng, noise = np.random.default_rng(0), np.empty_like(w)
    steps = [numpy_peer(w, x[k:k + 1], y[k:k + 1]) for k in range(len(x))]

    def run() -> None:
        for step in steps:
            step()
            rng.standard_normal(dtype=np.float32, out=noise)
            np.add(w, np.multiply(noise, 2e-4, out=noise), out=w)

    return run


def numba_peer(w: np.ndarray, x: np.ndarray, y: np.ndarray) -> Run:
    import numba

    width = min(len(w), 800)
    tiles = np.resize(w, (round(len(w) / width), w.shape[1], width))

    @numba.njit(fastmath=True, parallel=len(tiles) > 1)
    def fused(tiles: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        count, dim, width = tiles.shape
        active = np.zeros((count, width), np.float32)
        push = np.float32(0)
        for k in range(len(x)):
            total = np.float32(0)
            for t in numba.prange(count):
                z, c = np.zeros(width, np.float32), active[t]
                for j in range(dim):
                    last, now, row = push * x[k - 1, j], x[k, j], tiles[t, j]
                    for i in range(width):
                        moved = row[i] + last * c[i]
                        row[i] = moved
                        z[i] += moved * now
                part = np.float32(0)
                for i in range(width):
                    part += min(max(z[i], np.float32(0.5)), np.float32(1.5))
                    c[i] = np.float32(1) if (z[i] > 0.5) & (z[i] < 1.5) else np.float32(0)
                total += part
            push = np.float32(RATE * (y[k] - (10 * total / (count * width) - 7.5)))

    return lambda: fused(tiles, x, y)


@functools.cache
def compiled(name: str) -> Path:
    """A C program of this folder. MEANFIELD_KERNEL=avx2 holds it to AVX2, as it does the product."""
    source, binary = Path(__file__).with_name(name), Path(BUILT.name, name + ".out")
    flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fopenmp"]
    if os.environ.get("MEANFIELD_KERNEL") == "avx2":
        flags.append("-mno-avx512f")
    subprocess.run(["gcc", *flags, str(source), "-o", str(binary), "-lm"], check=True)
    return binary


def steps_for(n: int, dim: int, work: float = 1e9) -> int:
    return int(np.clip(work / (n * (dim + 4)), 20, 50_000))


def run_program(path: Path, network: str, n: int, dim: int) -> float:
    """The time that a program prints. One for the ramp is not told the unit."""
    unit = [] if network == "ramp" else [network]
    return float(subprocess.check_output([str(path), *unit, str(n), str(dim), str(steps_for(n, dim))]))


def microseconds(peer: str, network: str, n: int, dim: int) -> float:
    if peer == "C":
        return run_program(compiled("fused.c" if network == "ramp" else "full.c"), network, n, dim)
    steps = steps_for(n, dim, 3e7)
    rng = np.random.default_rng(0)
    y = rng.choice([-1.0, 1.0], steps).astype("f4")
    x = (rng.standard_normal((steps, dim)) * (1 + 0.8 * y)[:, None]).astype("f4")
    w = rng.standard_normal((n, dim), dtype="f4") * np.float32(0.8 / dim**0.5)
    run = langevin_peer(w, x, y)
    run()
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return min(seconds) / steps * 1e6
