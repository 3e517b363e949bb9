#!/usr/bin/env python3
"""Microseconds per SGD step of what a user would write for a GPU, and the library's version. It fails unless the GPU did the work.

    peer.py jax|torch ramp|tanh N DIM

`ramp` is the `isotropic` problem, with w alone trained. `tanh` has a, b and w trained on the target relu(x1).
Everything favours the peer: plain float32, samples made beforehand, compilation excluded, best of three.
"""
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

RAMP_RATE = 20 * 1e-6  # 2ε times the ramp's slope, which is 10 between 0.5 and 1.5
TANH_RATE = 2 * 1e-5  # 2ε
Array = Any  # of JAX or of PyTorch
Run = Callable[[], object]
# A network takes a, b, ⟨w,x⟩ and y. It gives the next a and b, and the multiple of x that each w gains.
Network = Callable[[Any, Array, Array, Array, Array], tuple[Array, Array, Array]]


def ramp(library: Any, a: Array, b: Array, z: Array, y: Array) -> tuple[Array, Array, Array]:
    residual = y - (10 * library.clip(z, 0.5, 1.5).mean() - 7.5)
    return a, b, RAMP_RATE * residual * ((z > 0.5) & (z < 1.5))


def tanh(library: Any, a: Array, b: Array, z: Array, y: Array) -> tuple[Array, Array, Array]:
    value = library.tanh(z + b)
    push = TANH_RATE * (y - (a * value).mean())
    force = push * a * (1 - value * value)
    return a + push * value, b + force, force


def on_jax(network: Network, *arrays: np.ndarray) -> Run:
    import jax
    import jax.numpy as jnp

    def step(state: tuple[Array, ...], sample: tuple[Array, Array]) -> tuple[tuple[Array, ...], None]:
        (a, b, w), (x, y) = state, sample
        a, b, force = network(jnp, a, b, x @ w, y)
        return (a, b, w + jnp.outer(x, force)), None

    scan = jax.jit(lambda a, b, w, x, y: jax.lax.scan(step, (a, b, w), (x, y), unroll=4)[0])
    arguments = [jnp.asarray(array) for array in arrays]
    platforms = {device.platform for result in scan(*arguments) for device in result.devices()}
    if platforms != {"gpu"}:
        raise SystemExit(f"JAX computes on {', '.join(platforms)}, not the GPU: install its CUDA build")
    return lambda: jax.block_until_ready(scan(*arguments))


def on_torch(network: Network, *arrays: np.ndarray) -> Run:
    import torch

    if not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU: install its CUDA build")
    first_a, first_b, w, xs, ys = (torch.tensor(array, device="cuda") for array in arrays)

    def run() -> None:
        a, b = first_a, first_b
        for x, y in zip(xs, ys):
            a, b, force = network(torch, a, b, x @ w, y)
            w.addr_(x, force)

    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def microseconds(peer: str, network: str, n: int, dim: int) -> float:
    steps = int(np.clip(4e10 / (n * dim), 20, 2000))
    random = np.random.default_rng(0)
    x = random.standard_normal((steps, dim), dtype="f4")
    y = np.maximum(x[:, 0], 0)
    if network == "ramp":
        y = random.choice([-1.0, 1.0], steps).astype("f4")
        x *= (1 + 0.8 * y)[:, None]
    w = random.standard_normal((dim, n), dtype="f4") * np.float32(0.8 / dim**0.5)
    prepare = {"jax": on_jax, "torch": on_torch}[peer]
    run = prepare({"ramp": ramp, "tanh": tanh}[network], np.ones(n, "f4"), np.zeros(n, "f4"), w, x, y)
    run()
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return min(seconds) / steps * 1e6


if __name__ == "__main__":
    library_name, network_name, particles, dimension = sys.argv[1:]
    figure = microseconds(library_name, network_name, int(float(particles)), int(dimension))
    print(f"{figure:.3f} {sys.modules[library_name].__version__}")
