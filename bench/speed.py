#!/usr/bin/python3
"""Times `coordinator run` in turns with its peers, and prints Markdown tables.

Times are `train_seconds` over the samples; each figure is the best of the turns, as the peers' are.
MEANFIELD_KERNEL=avx2 holds both the product and the C peers to AVX2.
"""
import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from peers import peers

Shape = tuple[int, int]
Settings = dict[str, str]

SECONDS = 0.2
TURN_SECONDS = 1
LEAST_SAMPLES = 4000  # or a large run would be mostly its first blocks, which touch new memory and are all checked
ROOT = Path(__file__).resolve().parent.parent
FULL_SHAPES = [(1000, 16), (1000, 200), (10_000, 30), (100_000, 10), (100_000, 100), (1_000_000, 4), (1_000_000, 30)]
FULL_NEARBY = [(1201, 13), (911, 230), (13_007, 27), (83_003, 11), (120_011, 87), (870_001, 5), (1_100_017, 26)]
RAMP_SHAPES = [(800, 40), (800, 320), (100_000, 40), (1_000_000, 40), (100_000, 320), (1_000_000, 4)]
RAMP_NEARBY = [(1009, 37), (773, 311), (91_003, 43), (1_100_017, 37), (97_001, 331), (900_007, 5)]
RAMP_EXTREMES = [(1, 1), (100, 10), (10_000, 1), (1000, 3000), (10_000_000, 1)]
LARGE_STEP_SHAPES = FULL_SHAPES[:5]
OPTION_SHAPES = [(1000, 30), (100_000, 30), (100_000, 4)]

RAMP = {
    "data": 'kind = "two-gaussians"\ndim = {dim}\ndelta = 0.8',
    "unit": 'activation = "piecewise"\nknots = [[0.5, -2.5], [1.5, 7.5]]',
    "train": '["w"]',
    "network": "",
    "init": "w.scale = 0.8",
    "epsilon": "1e-6",
    "sgd": "",
}
TANH = {
    "data": 'kind = "gaussian"\ndim = {dim}\ntarget = "relu(x1)"',
    "unit": 'activation = "tanh"',
    "train": '["a", "b", "w"]',
    "init": "w.scale = 1",
    "epsilon": "1e-5",
}
NETWORKS = {"ramp": RAMP, "relu": TANH | {"unit": 'activation = "relu"'}, "tanh": TANH}
TEMPLATE = """
[data]
{data}
[network]
particles = {{n}}
train = {train}
{unit}
{network}
[init]
w.law = "normal"
{init}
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
SIGNS = 'kind = "gaussian"\ndim = {dim}\ntarget = "sign(x1)"'
OPTIONS = {
    **{name: {"unit": f'activation = "{name}"'} for name in ("erf", "softplus(z)", "gelu(z)", "max(z, 0.1*z)")},
    "hermite(4, z)": {"unit": 'activation = "hermite(4, z)/24"'},
    **{f"{loss} loss": {"data": SIGNS, "network": f'loss = "{loss}"'} for loss in ("logistic", "exponential")},
    "α = √N, mirrored": {"network": 'output_scale = "sqrt(N)"', "init": "w.scale = 1\nmirror = true"},
    "rates": {"sgd": "rates = {{ a = 0.1, b = 0.5 }}"},
    "sphere": {"network": "sphere = 1"},
    "decay": {"sgd": "decay = 0.1"},
    "ε = 1e-3": {"epsilon": "1e-3"},
    **{f"batch {size}": {"sgd": f"batch = {size}", "batch": str(size)} for size in (2, 1024)},
    "sphere, batch 2": {"network": "sphere = 1", "sgd": "batch = 2", "batch": "2"},
}
WARM = {"sgd": "temperature = 0.01"}
WARM_OPTIONS = {"cooling": {"sgd": 'temperature = "0.01/(1+t)"'}, "sphere": {"network": "sphere = 1"}}


@dataclass
class Bench:
    coordinator: Path
    folder: Path
    turns: int
    seconds: float = SECONDS

    def microseconds(self, n: int, dim: int, changes: Settings | None = None, *flags: str) -> float:
        """The time of one sample, in a run of roughly `seconds`."""
        settings = RAMP | (changes or {})
        batch = int(settings.get("batch", 1))
        samples = max(8e10 * self.seconds / ((n + 200) * (dim + 15)), LEAST_SAMPLES)
        if "temperature" in settings["sgd"]:
            samples /= 30
        steps = int(settings.get("steps", 0)) or round(samples / batch)
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            file = Path(out + ".toml")
            file.write_text(TEMPLATE.format_map(settings).format(n=n, dim=dim, steps=steps))
            command = [str(self.coordinator), "run", str(file), "--out", out, *flags]
            done = subprocess.run(command, capture_output=True)
            if done.returncode != 0:
                raise SystemExit(done.stderr.decode())
            seconds = float(json.loads(Path(out, "summary.json").read_text())["train_seconds"])
        return seconds / (steps * batch) * 1e6

    def in_turns(self, first: Callable[[], float], second: Callable[[], float]) -> tuple[float, float, float]:
        """The best of each of two timings, and the second over the first. Quick ones get further turns."""
        ones: list[float] = []
        others: list[float] = []
        end = time.monotonic() + self.turns * TURN_SECONDS
        while len(ones) < self.turns or time.monotonic() < end:
            ones.append(first())
            others.append(second())
        return min(ones), min(others), min(others) / min(ones)

    def against_c(self, networks: list[str], shapes: list[Shape]) -> None:
        ratios = []
        header("unit", "N × d", "meanfield, µs", "C, µs", "ratio")
        for name in networks:
            for n, dim in shapes:
                ours, theirs, ratio = self.in_turns(partial(self.microseconds, n, dim, NETWORKS[name]),
                                                    partial(peers.microseconds, name, n, dim))
                ratios.append(ratio)
                row(name, f"{n} × {dim}", digits(ours), digits(theirs), f"{ratio:.2f}")
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}; worst {min(ratios):.2f}.")

    def large_steps(self) -> None:
        """Steps so large that a block needs several tries, or gives way to lock-step."""
        header("unit", "N × d", "meanfield, µs")
        for name, network in NETWORKS.items():
            for n, dim in LARGE_STEP_SHAPES:
                best = min(self.microseconds(n, dim, network | {"epsilon": "1e-3"}) for _ in range(self.turns))
                row(name, f"{n} × {dim}", digits(best))

    def over(self, shape: Shape, plain: Settings, changes: Settings) -> float:
        timed = partial(self.microseconds, *shape)
        return self.in_turns(partial(timed, plain), partial(timed, plain | changes))[2]

    def variants(self, title: str, plain: Settings, options: dict[str, Settings]) -> None:
        header(f"time of a sample, over {title}", *(f"{n} × {dim}" for n, dim in OPTION_SHAPES))
        for name, changes in options.items():
            row(name, *(f"{self.over(shape, plain, changes):.2f}" for shape in OPTION_SHAPES))

    def temperature(self) -> None:
        header("N × d", "meanfield, µs", "NumPy, µs", "ratio")
        for n, dim in [(800, 40), (100_000, 40)]:
            figures = self.in_turns(partial(self.microseconds, n, dim, WARM),
                                    partial(peers.microseconds, "langevin", n, dim))
            row(f"{n} × {dim}", *map(digits, figures))
        self.variants("tanh at a constant temperature", TANH | WARM, WARM_OPTIONS)

    def sharing(self) -> None:
        def two_at_once(n: int, dim: int) -> float:
            with ThreadPoolExecutor() as pool:
                return max(pool.map(self.microseconds, [n, n], [dim, dim])) / 2

        header("time over the fair share", "8 threads", "two runs at once")
        for n, dim in [(800, 40), (10_000, 40), (200_000, 40)]:
            alone = partial(self.microseconds, n, dim)
            crowds = partial(self.microseconds, n, dim, None, "--threads", "8"), partial(two_at_once, n, dim)
            row(f"{n} × {dim}", *(f"{self.in_turns(alone, crowded)[2]:.2f}" for crowded in crowds))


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
        "full": lambda bench: bench.against_c(["relu", "tanh"], FULL_SHAPES),
        "full-nearby": lambda bench: bench.against_c(["relu", "tanh"], FULL_NEARBY),
        "ramp": lambda bench: bench.against_c(["ramp"], RAMP_SHAPES),
        "ramp-nearby": lambda bench: bench.against_c(["ramp"], RAMP_NEARBY),
        "extremes": lambda bench: bench.against_c(["ramp"], RAMP_EXTREMES),
        "large-steps": Bench.large_steps,
        "options": lambda bench: bench.variants("tanh", TANH, OPTIONS),
        "temperature": Bench.temperature,
        "sharing": Bench.sharing,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=SECONDS, help="roughly how long each run trains")
    parser.add_argument("--coordinator", type=Path, help="a built binary; by default this tree is built")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        coordinator = arguments.coordinator or Path(folder, "coordinator")
        if not arguments.coordinator:
            subprocess.run(["go", "build", "-o", str(coordinator), "./cmd/coordinator"], cwd=ROOT, check=True)
        bench = Bench(coordinator.resolve(), Path(folder), arguments.turns, arguments.seconds)
        for name in arguments.tables:
            tables[name](bench)


if __name__ == "__main__":
    main()
