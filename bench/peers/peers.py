"""Microseconds per SGD step of what a user would write instead: hand-tuned C, NumPy or PyTorch.

Everything favours the peer: plain float32, samples made beforehand, compilation excluded, the best of several runs.
"""
import functools
import os
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np

from . import libraries

BUILT = tempfile.TemporaryDirectory()
OWN_PROGRAMS = {"ramp": "fused.c", "classes": "classes.c"}


@functools.cache
def compiled(name: str) -> Path:
    """A C program of this folder. MEANFIELD_KERNEL=avx2 holds it to AVX2, as it does the product."""
    source, binary = Path(__file__).with_name(name), Path(BUILT.name, name + ".out")
    flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fopenmp"]
    if os.environ.get("MEANFIELD_KERNEL") == "avx2":
        flags.append("-mno-avx512f")
    subprocess.run(["gcc", *flags, str(source), "-o", str(binary), "-lm"], check=True)
    return binary


def run_program(path: Path, network: str, n: int, dim: int) -> float:
    """The time that a program prints. One that knows a single network is not told which."""
    unit = [] if network in OWN_PROGRAMS else [network]
    steps = int(np.clip(1e9 / (n * (dim + 4)), 20, 50_000))
    return float(subprocess.check_output([str(path), *unit, str(n), str(dim), str(steps)]))


def microseconds(peer: str, network: str, n: int, dim: int) -> float:
    """The peer is C, NumPy with noise (for the ramp), or one of libraries.PEERS (for ReLU and tanh)."""
    if peer == "C":
        return run_program(compiled(OWN_PROGRAMS.get(network, "full.c")), network, n, dim)
    rng, steps = np.random.default_rng(0), int(np.clip(3e7 / ((n + 2000) * (dim + 15)), 2, 500))
    x = rng.standard_normal((steps, dim), dtype="f4")
    particles = rng.standard_normal((n, dim + 2), dtype="f4") / np.float32(dim**0.5)
    if peer == "NumPy with noise":
        y = rng.choice([-1, 1], steps).astype("f4")
        x *= 1 + 0.8 * y[:, None]
        run = functools.partial(libraries.noisy_ramp(0.8 * particles[:, 2:]), x, y)
        return min(timeit.repeat(run, number=1, repeat=3)) / steps * 1e6
    train, _ = libraries.PEERS[peer](network, particles, 1e-5)
    return libraries.best_seconds(functools.partial(train, x, np.maximum(x[:, 0], 0))) / steps * 1e6
