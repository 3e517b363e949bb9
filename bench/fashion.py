#!/usr/bin/python3
"""Trains a ReLU network on Fashion-MNIST for one pass, with meanfield and with PyTorch, and prints a Markdown table.

Both take the images in their order, under the cross-entropy, from a start that each draws from the same law.
Each runs in a process of its own. Its memory is the peak of that process plus that of the coordinator.
The package `meanfield` must be installed, and `coordinator` must be on PATH.
"""
import argparse
import gzip
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import meanfield
import numpy as np

from peers import libraries
from speed import header, row

CLASSES, PIXELS = 10, 784
Data = tuple[np.ndarray, np.ndarray]
Trainer = Callable[[argparse.Namespace, Data, Data], tuple[float, float]]  # gives the steps' seconds and the accuracy


def read(folder: Path, name: str) -> Data:
    """The pixels, from 0 to 1, and the classes."""
    def content(kind: str, header_bytes: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / f"{name}-{kind}-ubyte.gz").read_bytes()), "u1")[header_bytes:]

    return content("images-idx3", 16).reshape(-1, PIXELS) / np.float32(255), content("labels-idx1", 8)


def with_meanfield(options: argparse.Namespace, train: Data, test: Data, limit: bool = False) -> tuple[float, float]:
    result = meanfield.run({
        "data": {"kind": "file", "path": train, "test": test, "order": "cyclic"},
        "network": {"particles": options.n, "activation": "relu", "train": ["a", "b", "w"], "loss": "cross-entropy"},
        "init": {"a": {"law": "normal"}},
        "sgd": {"epsilon": options.epsilon, "batch": options.batch, "steps": len(train[1]) // options.batch},
        "observe": {"times": [], "limit": limit, "particles": False},
        "limit": {"discrete": True, "spread": False, "effort": options.effort} if limit else {},
    }, quiet=True)
    assert result.summary is not None and result.trajectory is not None
    if result.limit is not None:
        for name, table in {"limit": result.limit, "network": result.trajectory}.items():
            end = table.iloc[-1].filter(regex="^(test_|function_|risk(_error)?$)").dropna()
            print(f"The {name}:", ", ".join(f"{key} {value:.4g}" for key, value in end.items()), file=sys.stderr)
    return result.summary["train_seconds"], result.trajectory["test_accuracy"].iloc[-1]


def with_limit(options: argparse.Namespace, train: Data, test: Data) -> tuple[float, float]:
    return with_meanfield(options, train, test, limit=True)


def with_pytorch(options: argparse.Namespace, train: Data, test: Data) -> tuple[float, float]:
    start = np.random.default_rng(0).standard_normal((options.n, CLASSES + 1 + PIXELS), dtype="f4")
    start[:, CLASSES] = 0
    start[:, CLASSES + 1:] /= PIXELS**0.5
    step, particles = libraries.torch_classifier(start, options.epsilon, CLASSES, options.batch)
    count = len(train[1]) // options.batch * options.batch
    began = time.perf_counter()
    step(train[0][:count], np.eye(CLASSES, dtype="f4")[train[1][:count]])
    seconds = time.perf_counter() - began
    a, w = libraries.split(particles(), CLASSES)
    outputs = [np.maximum(libraries.with_ones(x) @ w, 0) @ a for x in np.array_split(test[0], 20)]
    return seconds, np.mean(np.concatenate(outputs).argmax(1) == test[1])


def measure(trainer: Trainer, options: argparse.Namespace) -> list[str]:
    train, test = read(options.folder, "train"), read(options.folder, "t10k")
    began = time.perf_counter()
    seconds, accuracy = trainer(options, train, test)
    whole = time.perf_counter() - began
    kibibytes = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return [f"{seconds:.1f}", f"{whole:.1f}", f"{kibibytes * 1024 / 1e9:.2f}", f"{accuracy:.4f}"]


def main() -> None:
    trainers: dict[str, Trainer] = {"meanfield": with_meanfield, "PyTorch": with_pytorch}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds train-images-idx3-ubyte.gz and the other three files")
    parser.add_argument("--particles", dest="n", type=int, default=10_000)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--epsilon", type=float, default=0.1)
    parser.add_argument("--only", choices=trainers, help="leave out the other")
    parser.add_argument("--limit", action="store_true", help="run meanfield once more, with its discrete limit")
    parser.add_argument("--effort", type=float, default=1, help="the limit's")
    options = parser.parse_args()
    if options.only:
        trainers = {options.only: trainers[options.only]}
    if options.limit:
        trainers["meanfield with its limit"] = with_limit
    header("program", "steps, s", "in all, s", "peak memory, GB", "test accuracy")
    for name, trainer in trainers.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            row(name, *pool.apply(measure, (trainer, options)))


if __name__ == "__main__":
    main()
