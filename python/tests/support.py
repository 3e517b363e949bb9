"""What the tests share."""

import os
import tempfile
import unittest
from typing import Any

import numpy as np

import meanfield

SMALL: dict[str, Any] = {
    "data": {"kind": "gaussian", "dim": 2, "target": "tanh(x1)"},
    "network": {"particles": 20, "activation": "tanh"},
    "init": {"w": {"law": "normal", "scale": np.float32(0.5)}},
    "sgd": {"epsilon": 1e-3, "time": 0.2},
    "observe": {"times": np.linspace(0, 0.2, 3)},
    "limit": {"tolerance": 1e-3},
    "seed": np.int64(3),
}

QUICK: dict[str, Any] = {
    "data": SMALL["data"],
    "network": SMALL["network"],
    "sgd": {"epsilon": 0.01, "time": 0.2},
    "observe": {"times": [0], "limit": False},
}


def predict(particles: Any, x: Any) -> Any:
    outputs = particles.shape[1] - 1 - x.shape[1]
    a, b, w = particles[:, :outputs], particles[:, outputs], particles[:, outputs + 1:]
    return np.tanh(x @ w.T + b) @ (a if outputs > 1 else a[:, 0]) / len(particles)


def run(*arguments: Any, **keywords: Any) -> Any:
    return meanfield.run(*arguments, quiet=True, **keywords)


class InFolder(unittest.TestCase):
    """Each test works in an empty folder."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.random = np.random.default_rng(0)
