"""SGD as a careful user writes it with NumPy or PyTorch: in float32, in place, and on samples made beforehand.

A peer takes the particles, as rows a, b, w1…wd, and returns a function that trains on samples and one that gives the
particles back. With several outputs a is several columns, and classes are given as one-hot labels.
Each keeps w as d rows of N numbers, which is the faster layout, and treats b as the weight of a constant last feature.
"""
import os
import time
import timeit
from collections.abc import Callable

import numpy as np

Train = Callable[[np.ndarray, np.ndarray], None]
Peer = tuple[Train, Callable[[], np.ndarray]]


def split(particles: np.ndarray, outputs: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """a, and w with b as its last row."""
    a = particles[:, 0] if outputs == 1 else particles[:, :outputs]
    return a.copy(), np.roll(particles[:, outputs:].T, -1, axis=0).copy(order="C")


def join(a: np.ndarray, w: np.ndarray) -> np.ndarray:
    return np.column_stack([a, w[-1], w[:-1].T])


def with_ones(x: np.ndarray) -> np.ndarray:
    return np.column_stack([x, np.ones(len(x), x.dtype)])


def numpy_peer(unit: str, particles: np.ndarray, epsilon: float) -> Peer:
    """NumPy has no update of rank one in place, so the updates call SciPy's BLAS."""
    from scipy.linalg.blas import saxpy, sger

    a, w = split(particles)
    value, slope = np.empty_like(a), np.empty_like(a)

    def train(x: np.ndarray, y: np.ndarray) -> None:
        for xk, yk in zip(with_ones(x), y.tolist()):
            np.dot(xk, w, out=value)
            if unit == "relu":
                np.greater(value, 0, out=slope)
                np.multiply(value, slope, out=value)
            else:
                np.tanh(value, out=value)
                np.subtract(1, np.square(value, out=slope), out=slope)
            np.multiply(slope, a, out=slope)
            push = 2 * epsilon * (yk - float(a.dot(value)) / len(a))
            sger(push, slope, xk, a=w.T, overwrite_a=True)
            saxpy(value, a, a=push)

    return train, lambda: join(a, w)


def torch_peer(unit: str, particles: np.ndarray, epsilon: float) -> Peer:
    """The gradient is written out by hand, so nothing of the size of w is allocated."""
    import torch

    a, w = map(torch.from_numpy, split(particles))
    value, slope = torch.empty_like(a), torch.empty_like(a)
    by_particle = w.T

    @torch.inference_mode()
    def train(x: np.ndarray, y: np.ndarray) -> None:
        for xk, yk in zip(torch.from_numpy(with_ones(x)), y.tolist()):
            torch.mv(by_particle, xk, out=value)
            if unit == "relu":
                torch.sign(value.relu_(), out=slope).mul_(a)
            else:
                torch.mul(value.tanh_(), value, out=slope)
                torch.addcmul(a, a, slope, value=-1, out=slope)
            push = 2 * epsilon * (yk - a.dot(value).item() / len(a))
            w.addmm_(xk[:, None], slope[None], alpha=push)
            a.add_(value, alpha=push)

    return train, lambda: join(a.numpy(), w.numpy())


def torch_classifier(particles: np.ndarray, epsilon: float, outputs: int, batch: int) -> Peer:
    """torch_peer for ReLU under the cross-entropy, with batches."""
    import torch

    a, w = map(torch.from_numpy, split(particles, outputs))

    @torch.inference_mode()
    def train(x: np.ndarray, y: np.ndarray) -> None:
        for xk, yk in zip(torch.from_numpy(with_ones(x)).split(batch), torch.from_numpy(y).split(batch)):
            value = (xk @ w).relu_()
            push = (yk - (value @ a / len(a)).softmax(1)).mul_(epsilon / batch)
            slope = (push @ a.T).mul_(value.sign())
            w.addmm_(xk.T, slope)
            a.addmm_(value.T, push)

    return train, lambda: join(a.numpy(), w.numpy())


def autograd_peer(
    unit: str, particles: np.ndarray, epsilon: float, outputs: int = 1, loss: str = "square", batch: int = 1,
) -> Peer:
    """The usual loop, with `backward` and `torch.optim.SGD`. The network is a mean, so the learning rate is Nε."""
    import torch

    a, w = (torch.from_numpy(part).requires_grad_() for part in split(particles, outputs))
    activation = getattr(torch, unit)
    criterion = {"square": torch.nn.MSELoss, "cross-entropy": torch.nn.CrossEntropyLoss}[loss](reduction="sum")
    optimizer = torch.optim.SGD([a, w], lr=len(a) * epsilon / batch)

    def train(x: np.ndarray, y: np.ndarray) -> None:
        tensors = torch.from_numpy(with_ones(x)), torch.from_numpy(y)
        for xk, yk in zip(*(tensor.split(batch) if batch > 1 else tensor for tensor in tensors)):
            optimizer.zero_grad(set_to_none=True)
            criterion(activation(xk @ w) @ a / len(a), yk).backward()
            optimizer.step()

    return train, lambda: join(a.detach().numpy(), w.detach().numpy())


def noisy_ramp(w: np.ndarray) -> Train:
    """The `isotropic` problem in NumPy, at ε = 10⁻⁶ and the temperature 0.01. Here w has a row for each particle."""
    from scipy.linalg.blas import sger

    rate = 20 * 1e-6  # 2ε times the ramp's slope, which is 10 between 0.5 and 1.5
    rng, noise = np.random.default_rng(0), np.empty_like(w)

    def train(x: np.ndarray, y: np.ndarray) -> None:
        for xk, yk in zip(x, y):
            z = w @ xk
            residual = yk - (10 * np.clip(z, 0.5, 1.5).mean() - 7.5)
            sger(rate * residual, xk, ((z > 0.5) & (z < 1.5)).astype("f4"), a=w.T, overwrite_a=True)
            rng.standard_normal(dtype=np.float32, out=noise)
            np.add(w, np.multiply(noise, 2e-4, out=noise), out=w)

    return train


def versions() -> str:
    import scipy
    import torch

    return f"NumPy {np.__version__}, SciPy {scipy.__version__}, PyTorch {torch.__version__}"


def best_seconds(run: Callable[[], None]) -> float:
    """The least time with all cores given to BLAS, to PyTorch's own loops, or to both. The two pools may hinder each other."""
    import torch
    from threadpoolctl import threadpool_limits

    cores, seconds = os.cpu_count() or 1, []
    for for_blas, for_torch in [(cores, 1), (1, cores), (cores, cores)]:
        torch.set_num_threads(for_torch)
        with threadpool_limits(for_blas, "blas"):
            seconds += timeit.repeat(run, number=1, repeat=2)
        time.sleep(0.03)  # until the idle threads stop spinning
    return min(seconds)


PEERS: dict[str, Callable[[str, np.ndarray, float], Peer]] = {
    "NumPy": numpy_peer, "PyTorch": torch_peer, "autograd": autograd_peer,
}
