#!/usr/bin/python3
"""Times `coordinator run` in turns with its peers, and prints Markdown tables.

Times are `train_seconds` over the steps; each figure is the median of the turns.
MEANFIELD_KERNEL=avx2 holds both the product and the C peer to AVX2.
"""
import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from peers import peers

ROOT = Path(__file__).resolve().parent.parent
SHAPES = [(800, 40), (800, 320), (100_000, 40), (1_000_000, 40), (100_000, 320), (1_000_000, 4)]
NEARBY = [(1009, 37), (773, 311), (91_003, 43), (1_100_017, 37), (97_001, 331), (900_007, 5)]
SIZES = [(1, 1), (1, 3000), (100, 10), (10_000, 1), (10_000, 13), (1000, 3000), (10_000, 3000), (10_000_000, 1),
         (10_000_000, 40)]

PLAIN = {
    "data": 'kind = "two-gaussians"\ndim = {dim}\ndelta = 0.8',
    "unit": 'activation = "piecewise"\nknots = [[0.5, -2.5], [1.5, 7.5]]',
    "train": '["w"]',
    "epsilon": "1e-6",
    "sgd": "",
}
TEMPLATE = """
[data]
{data}
[network]
particles = {{n}}
train = {train}
{unit}
[init]
w.law = "normal"
w.scale = 0.8
[sgd]
epsilon = {epsilon}
steps = {{steps}}
{sgd}
[observe]
times = []
limit = false
particles = false
risk_samples = 100
"""
OPTIONS = {
    "relu": {"unit": 'activation = "relu"'},
    "three knots": {"unit": 'activation = "piecewise"\nknots = [[0, -2.5], [0.5, -4], [1.5, 7.5]]'},
    "polynomial": {"unit": 'activation = "polynomial"\ncoefficients = [0, 0, 1]'},
    "tanh": {"unit": 'activation = "tanh"'},
    "sigmoid": {"unit": 'activation = "sigmoid"'},
    "erf": {"unit": 'activation = "erf"'},
    "a, b and w trained": {"train": '["a", "b", "w"]'},
    "decay": {"sgd": "decay = 0.1"},
    "schedule": {"sgd": 'schedule = "t^(-1/4)/20"'},
    "typed target": {"data": 'kind = "gaussian"\ndim = {dim}\ntarget = "relu(x1) + 0.5*tanh(x2*x3)^2"'},
    "hypercube": {"data": 'kind = "hypercube"\ndim = {dim}\ntarget = "x1 + x1*x2"'},
    "file": {"data": 'kind = "file"\npath = "rows.csv"\ntarget = "y"'},
    "ε = 1e-4": {"epsilon": "1e-4"},
    "ε = 1e-3": {"epsilon": "1e-3"},
    **{f"batch {size}": {"sgd": f"batch = {size}", "batch": str(size)} for size in (2, 7, 32, 100, 1024)},
}


@dataclass
class Bench:
    coordinator: Path
    folder: Path
    turns: int

    def microseconds(self, n: int, dim: int, changes: dict[str, str] | None = None, *flags: str) -> float:
        """The time of one sample, in a run that lasts about a second."""
        settings = PLAIN | (changes or {})
        batch = int(settings.get("batch", 1))
        work = (n + 200) * (dim + 15) * (30 if "temperature" in settings["sgd"] else 1)
        steps = int(settings.get("steps", 0)) or max(round(8e10 / work / batch), 200 // batch, 1)
        with tempfile.TemporaryDirectory(dir=self.folder) as out, tempfile.NamedTemporaryFile("w", dir=self.folder) as file:
            file.write(TEMPLATE.format_map(settings).format(n=n, dim=dim, steps=steps))
            file.flush()
            done = subprocess.run([str(self.coordinator), "run", file.name, "--out", out, *flags], capture_output=True)
            if done.returncode != 0:
                raise SystemExit(done.stderr.decode())
            return float(json.loads(Path(out, "summary.json").read_text())["train_seconds"]) / (steps * batch) * 1e6

    def in_turns(self, first: Callable[[], float], second: Callable[[], float]) -> tuple[float, float, float]:
        """The medians of two timings, and of the second over the first."""
        pairs = [(first(), second()) for _ in range(self.turns)]
        median = statistics.median
        return median(a for a, _ in pairs), median(b for _, b in pairs), median(b / a for a, b in pairs)

    def against_c(self, shapes: list[tuple[int, int]]) -> None:
        peak, ratios = peers.run_c("peak.c"), []
        header("N × d", "meanfield, µs", "C, µs", "ratio", "share of peak")
        for n, dim in shapes:
            ours, theirs, ratio = self.in_turns(lambda: self.microseconds(n, dim), lambda: peers.microseconds("c", n, dim))
            ratios.append(ratio)
            row(f"{n} × {dim}", digits(ours), digits(theirs), f"{ratio:.2f}", f"{2e6 * n * dim / ours / peak:.0%}")
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}; peak {peak:.2g} multiply-adds a second.")

    def options(self) -> None:
        shapes = [(800, 40), (200_000, 40)]
        rows = np.random.default_rng(0).standard_normal((20_000, 41))
        np.savetxt(self.folder / "rows.csv", rows, "%.6g", ",", header=",".join([*map("x{}".format, range(40)), "y"]), comments="")
        header("time of a sample, over plain", *(f"{n} × {dim}" for n, dim in shapes))
        for name, changes in OPTIONS.items():
            row(name, *(f"{self.in_turns(lambda: self.microseconds(n, dim), lambda: self.microseconds(n, dim, changes))[2]:.2f}"
                        for n, dim in shapes))

    def temperature(self) -> None:
        header("N × d", "meanfield, µs", "NumPy, µs", "ratio")
        for n, dim in [(800, 40), (100_000, 40)]:
            figures = self.in_turns(lambda: self.microseconds(n, dim, {"sgd": "temperature = 0.01"}),
                                    lambda: peers.microseconds("langevin", n, dim))
            row(f"{n} × {dim}", *map(digits, figures))

    def sharing(self) -> None:
        def two_at_once(n: int, dim: int) -> float:
            with ThreadPoolExecutor() as pool:
                return max(pool.map(self.microseconds, [n, n], [dim, dim])) / 2

        header("time over the fair share", "8 threads", "two runs at once")
        for n, dim in [(800, 40), (10_000, 40), (200_000, 40)]:
            row(f"{n} × {dim}", *(f"{self.in_turns(lambda: self.microseconds(n, dim), crowded)[2]:.2f}" for crowded in (
                lambda: self.microseconds(n, dim, None, "--threads", "8"), lambda: two_at_once(n, dim))))


def digits(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def main() -> None:
    tables: dict[str, Callable[[Bench], None]] = {
        "shapes": lambda bench: bench.against_c(SHAPES),
        "nearby": lambda bench: bench.against_c(NEARBY),
        "sizes": lambda bench: bench.against_c(SIZES),
        "options": Bench.options,
        "temperature": Bench.temperature,
        "sharing": Bench.sharing,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--coordinator", type=Path, help="a built binary; by default this tree is built")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        coordinator = arguments.coordinator or Path(folder, "coordinator")
        if not arguments.coordinator:
            subprocess.run(["go", "build", "-o", str(coordinator), "./cmd/coordinator"], cwd=ROOT, check=True)
        for name in arguments.tables:
            tables[name](Bench(coordinator.resolve(), Path(folder), arguments.turns))


if __name__ == "__main__":
    main()
