#!/usr/bin/python3
"""Times `coordinator run` in turns with its peers, and prints Markdown tables.

Times are `train_seconds` over the samples; each figure is the best of the turns, as the peers' are.
MEANFIELD_KERNEL=avx2 holds both the product and the C peers to AVX2.

Besides whole tables it times single cases, such as relu:1e5x10 or ramp:800x40, against C. A case that ends
in a row of the table of options, such as tanh:1e5x4:sphere, is timed against the same case without it.
"""
import argparse
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from peers import libraries, peers

Shape = tuple[int, int]
Settings = dict[str, str]
Timing = Callable[[], float]
PeerMaker = Callable[[np.ndarray, float], libraries.Peer]  # from the particles and ε

SECONDS = 0.2
TURN_RUNS = 4  # a turn lasts at least as long as this many runs are meant to
LEAST_SAMPLES = 4000  # or a large run would be mostly its first blocks, which touch new memory and are all checked
ROOT = Path(__file__).resolve().parent.parent
FULL_UNITS = ["relu", "tanh"]
FULL_SHAPES = [(1000, 16), (1000, 200), (10_000, 30), (100_000, 10), (100_000, 100), (1_000_000, 4), (1_000_000, 30)]
FULL_NEARBY = [(1201, 13), (911, 230), (13_007, 27), (83_003, 11), (120_011, 87), (870_001, 5), (1_100_017, 26)]
RAMP_SHAPES = [(800, 40), (800, 320), (100_000, 40), (1_000_000, 40), (100_000, 320), (1_000_000, 4)]
RAMP_NEARBY = [(1009, 37), (773, 311), (91_003, 43), (1_100_017, 37), (97_001, 331), (900_007, 5)]
RAMP_EXTREMES = [(1, 1), (100, 10), (10_000, 1), (1000, 3000), (10_000_000, 1)]
CLASS_SHAPES = [(1000, 64), (10_000, 64), (100_000, 64), (1000, 784), (10_000, 784), (50_000, 784)]
CLASS_NEARBY = [(1201, 57), (9001, 71), (110_017, 61), (911, 801), (11_003, 743), (47_001, 811)]
CLASS_COUNT, CLASS_ROWS = 10, 2000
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
RELU = TANH | {"unit": 'activation = "relu"'}
CLASSES = RELU | {
    "data": 'kind = "file"\npath = "classes{dim}.npy"',
    "network": 'loss = "cross-entropy"',
    "init": 'w.scale = 1\na.law = "normal"',
}
MODULAR = {
    "data": 'kind = "file"\npath = "sums{dim}.npy"\nclasses = true',
    "unit": 'activation = "z^2"',
    "train": '["a", "w"]',
    "init": CLASSES["init"],
    "epsilon": "0.1",
    "sgd": 'batch = "full"',
}
NETWORKS = {"ramp": RAMP, "relu": RELU, "tanh": TANH, "classes": CLASSES}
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
ON_FILES = """
data = {{ kind = "file", path = "samples.npy", order = "cyclic"{labels} }}
network = {{ activation = "{unit}", train = ["a", "b", "w"], loss = "{loss}" }}
init.file = "start.npy"
sgd = {{ epsilon = {epsilon}, steps = {steps}, batch = {batch} }}
observe.limit = false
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
class Case:
    network: str
    n: int
    dim: int
    changes: Settings = field(default_factory=dict)

    def cells(self) -> tuple[str, str]:
        return self.network, f"{self.n} × {self.dim}"


def cases(networks: list[str], shapes: list[Shape], **changes: str) -> list[Case]:
    return [Case(network, n, dim, changes) for network in networks for n, dim in shapes]


@dataclass
class Bench:
    coordinator: Path
    folder: Path
    turns: int
    seconds: float = SECONDS
    baseline: Path | None = None
    beside: list[Path] = field(default_factory=list)

    def run(self, file: Path, out: Path, *flags: str) -> None:
        done = subprocess.run([self.coordinator, "run", file, "--out", out, *flags], capture_output=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr.decode())

    def microseconds(self, n: int, dim: int, changes: Settings | None = None, *flags: str) -> float:
        """The time of one sample, in a run of roughly `seconds`."""
        settings = RAMP | (changes or {})
        batch = int(settings.get("batch", 1))
        samples = max(8e10 * self.seconds / ((n + 200) * (dim + 15)), LEAST_SAMPLES)
        if "temperature" in settings["sgd"]:
            samples /= 30
        steps = int(settings.get("steps", 0)) or round(samples / batch)
        if settings["data"] == CLASSES["data"]:
            np.save(self.folder / f"classes{dim}.npy", random_classes(dim))
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            file = Path(out + ".toml")
            file.write_text(TEMPLATE.format_map(settings).format(n=n, dim=dim, steps=steps))
            self.run(file, Path(out), *flags)
            seconds = float(json.loads(Path(out, "summary.json").read_text())["train_seconds"])
        return seconds / (steps * batch) * 1e6

    def best_times(self, timings: dict[str, Timing]) -> dict[str, float]:
        """The best of each timing, taken in turns. Quick ones get further turns."""
        turns: list[dict[str, float]] = []
        end = time.monotonic() + self.turns * TURN_RUNS * self.seconds
        while len(turns) < self.turns or time.monotonic() < end:
            turns.append({name: timing() for name, timing in timings.items()})
        return {name: min(turn[name] for turn in turns) for name in timings}

    def in_turns(self, first: Timing, second: Timing) -> tuple[float, float, float]:
        """The best of each of two timings, and the second over the first."""
        one, other = self.best_times({"first": first, "second": second}).values()
        return one, other, other / one

    def timing(self, case: Case) -> Timing:
        return partial(self.microseconds, case.n, case.dim, NETWORKS[case.network] | case.changes)

    def rivals(self, case: Case) -> dict[str, Timing]:
        """The further programs that the command line named, whose time ours should not exceed."""
        rivals = {}
        if self.baseline:
            rivals["baseline"] = replace(self, coordinator=self.baseline).timing(case)
        if self.beside and case.network in FULL_UNITS and not case.changes:
            rivals["beside"] = lambda: min(peers.run_program(path, case.network, case.n, case.dim) for path in self.beside)
        return rivals

    def against(self, names: list[str], chosen: list[Case]) -> None:
        """A table of our time, of how many times as fast that is as each named peer, and of our time over each rival's."""
        rivals = list(dict.fromkeys(name for case in chosen for name in self.rivals(case)))
        header("unit", "N × d", "meanfield, µs", *(cell for name in names for cell in (f"{name}, µs", "ratio")),
               *(cell for name in rivals for cell in (f"{name}, µs", "our time over it")))
        ratios: dict[str, list[float]] = {name: [] for name in names}
        for case in chosen:
            theirs = {name: partial(peers.microseconds, name, case.network, case.n, case.dim) for name in names}
            best = self.best_times({"ours": self.timing(case)} | theirs | self.rivals(case))
            cells = [*case.cells(), digits(best["ours"])]
            for name in names:
                ratios[name].append(best[name] / best["ours"])
                cells += [digits(best[name]), f"{ratios[name][-1]:.2f}"]
            for name in rivals:
                cells += [digits(best[name]), f"{best['ours'] / best[name]:.2f}"] if name in best else ["", ""]
            row(*cells)
        for name, each in ratios.items():
            print(f"\n{name}: geometric mean {statistics.geometric_mean(each):.2f}; worst {min(each):.2f}; best {max(each):.2f}.")

    def over_plain(self, case: Case, options: dict[str, Settings]) -> dict[str, float]:
        """The time of a sample under each option, over that of the case itself."""
        timings = {name: self.timing(replace(case, changes=case.changes | changes)) for name, changes in options.items()}
        best = self.best_times({"plain": self.timing(case)} | timings)
        return {name: best[name] / best["plain"] for name in options}

    def variants(self, title: str, plain: Settings, options: dict[str, Settings]) -> None:
        header(f"time of a sample, over {title}", *(f"{n} × {dim}" for n, dim in OPTION_SHAPES))
        columns = [self.over_plain(case, options) for case in cases(["tanh"], OPTION_SHAPES, **plain)]
        for name in options:
            row(name, *(f"{column[name]:.2f}" for column in columns))

    def single_cases(self, chosen: list[tuple[Case, str]]) -> None:
        plain = [case for case, option in chosen if not option]
        if plain:
            self.against(["C"], plain)
        if len(plain) < len(chosen):
            header("unit", "N × d", "option", "time of a sample, over that without it")
        for case, option in chosen:
            if option:
                row(*case.cells(), option, f"{self.over_plain(case, {option: OPTIONS[option]})[option]:.2f}")

    def check_peers(
        self, unit: str, makers: Mapping[str, PeerMaker],
        outputs: int = 1, classes: bool = False, loss: str = "square", batch: int = 1,
    ) -> None:
        """Stops unless each peer ends where meanfield does, from the same start and on the same samples."""
        n, dim, steps, epsilon, tolerance = 301, 7, 400, 0.01, 1e-4
        rng = np.random.default_rng(0)
        start, x = (rng.standard_normal(shape, dtype="f4") for shape in [(n, outputs + 1 + dim), (steps * batch, dim)])
        y = columns = np.maximum(x[:, :outputs], 0)
        names = [f"x{j + 1}" for j in range(dim)]
        targets, labels = [f"y{c + 1}" for c in range(outputs)], ""
        if classes:
            columns, targets, labels = x[:, :outputs].argmax(1), ["y"], ", classes = true"
            y = np.eye(outputs, dtype="f4")[columns]
        np.save(self.folder / "start.npy", start)
        table = np.column_stack([x, columns]).astype("f8")
        np.save(self.folder / "samples.npy", table.view([(name, "f8") for name in names + targets]).ravel())
        labels += f", target = {json.dumps(targets)}"
        file = self.folder / "check.toml"
        file.write_text(ON_FILES.format(unit=unit, epsilon=epsilon, steps=steps, labels=labels, loss=loss, batch=batch))
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            self.run(file, Path(out))
            ours = np.load(Path(out, "particles.npy"))
        for name, make in makers.items():
            train, particles = make(start, epsilon)
            train(x, y.squeeze())
            apart = np.abs(particles() - ours).max() / np.abs(ours - start).max()
            print(f"{name}, {unit}: the particles differ from ours by at most {apart:.1e} of the largest move.")
            if not apart <= tolerance:
                raise SystemExit(f"{name} does not compute the same SGD.")

    def check_outputs(self) -> None:
        """Checks the step with several outputs against autograd, in float64."""
        outputs = 5
        kinds = [("several targets", False, "square"), ("one-hot", True, "square"), ("classes", True, "cross-entropy")]
        for unit, (name, classes, loss), batch in itertools.product(FULL_UNITS, kinds, [1, 8]):
            autograd = partial(libraries.autograd_peer, unit, outputs=outputs, loss=loss, batch=batch)
            makers = {f"autograd, {name}, {loss}, batch {batch}": partial(in_float64, autograd)}
            if (unit, loss) == ("relu", "cross-entropy"):
                by_hand = partial(libraries.torch_classifier, outputs=outputs, batch=batch)
                makers[f"PyTorch, {name}, {loss}, batch {batch}"] = partial(in_float64, by_hand)
            self.check_peers(unit, makers, outputs, classes, loss, batch)

    def against_libraries(self) -> None:
        print("\n" + libraries.versions())
        for unit in FULL_UNITS:
            self.check_peers(unit, {name: partial(peer, unit) for name, peer in libraries.PEERS.items()})
        self.against(list(libraries.PEERS), cases(FULL_UNITS, FULL_SHAPES))

    def temperature(self) -> None:
        self.against(["NumPy with noise"], cases(["ramp"], [(800, 40), (100_000, 40)], **WARM))
        self.variants("tanh at a constant temperature", WARM, WARM_OPTIONS)

    def modular(self) -> None:
        header("p", "rows", "N", "a full batch, ms", "multiply-adds a second")
        for p, n in [(23, 512), (97, 512), (97, 4096)]:
            table = modular_sums(p)
            np.save(self.folder / f"sums{2 * p}.npy", table)
            work = len(table) * n * (2 * 2 * p + 3 * p)  # two products with w, and three with a
            settings = MODULAR | {"steps": str(max(round(2e11 * self.seconds / work), 10))}
            step = self.best_times({"step": partial(self.microseconds, n, 2 * p, settings)})["step"] / 1e6
            row(str(p), str(len(table)), str(n), digits(step * 1e3), f"{work / step:.1e}")

    def sharing(self) -> None:
        def two_at_once(n: int, dim: int) -> float:
            with ThreadPoolExecutor() as pool:
                return max(pool.map(self.microseconds, [n, n], [dim, dim])) / 2

        header("time over the fair share", "8 threads", "two runs at once")
        for n, dim in [(800, 40), (10_000, 40), (200_000, 40)]:
            alone = partial(self.microseconds, n, dim)
            crowds = partial(self.microseconds, n, dim, None, "--threads", "8"), partial(two_at_once, n, dim)
            row(f"{n} × {dim}", *(f"{self.in_turns(alone, crowded)[2]:.2f}" for crowded in crowds))


def in_float64(make: PeerMaker, start: np.ndarray, epsilon: float) -> libraries.Peer:
    train, particles = make(start.astype("f8"), epsilon)
    return lambda x, y: train(x.astype("f8"), y.astype("f8")), particles


def random_classes(dim: int) -> np.ndarray:
    """A table of standard normal x, with the classes in turn, as in classes.c."""
    x = np.random.default_rng(0).standard_normal((CLASS_ROWS, dim))
    return np.column_stack([x, np.arange(CLASS_ROWS) % CLASS_COUNT])


def modular_sums(p: int) -> np.ndarray:
    """A table of half of all pairs of numbers below p, one-hot, with their sum modulo p."""
    first, second = np.divmod(np.random.default_rng(0).permutation(p * p)[:p * p // 2], p)
    return np.column_stack([np.eye(p)[first], np.eye(p)[second], (first + second) % p])


def digits(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def parse_case(text: str) -> tuple[Case, str]:
    """A single case, and the name of its option if it has one."""
    match = re.fullmatch(r"(\w+):(\d+(?:e\d)?)x(\d+)(?::(.+))?", text)
    if not match or match[1] not in NETWORKS or (match[4] and match[4] not in OPTIONS):
        raise SystemExit(f"{text!r} is neither a table ({', '.join(TABLES)}) nor a case UNIT:NxD[:OPTION], "
                         f"whose units are {list(NETWORKS)} and whose options are {list(OPTIONS)}")
    return Case(match[1], int(float(match[2])), int(match[3])), match[4]


TABLES: dict[str, Callable[[Bench], None]] = {
    "full": lambda bench: bench.against(["C"], cases(FULL_UNITS, FULL_SHAPES)),
    "full-nearby": lambda bench: bench.against(["C"], cases(FULL_UNITS, FULL_NEARBY)),
    "ramp": lambda bench: bench.against(["C"], cases(["ramp"], RAMP_SHAPES)),
    "ramp-nearby": lambda bench: bench.against(["C"], cases(["ramp"], RAMP_NEARBY)),
    "classes": lambda bench: bench.against(["C"], cases(["classes"], CLASS_SHAPES)),
    "classes-nearby": lambda bench: bench.against(["C"], cases(["classes"], CLASS_NEARBY)),
    "autograd": Bench.check_outputs,
    "modular": Bench.modular,
    "extremes": lambda bench: bench.against(["C"], cases(["ramp"], RAMP_EXTREMES)),
    # These steps are so large that a block needs several tries, or gives way to lock-step.
    "large-steps": lambda bench: bench.against([], cases(["ramp", *FULL_UNITS], LARGE_STEP_SHAPES, epsilon="1e-3")),
    "libraries": Bench.against_libraries,
    "options": lambda bench: bench.variants("tanh", {}, OPTIONS),
    "temperature": Bench.temperature,
    "sharing": Bench.sharing,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", metavar="TABLE|CASE", help="the tables are " + ", ".join(TABLES))
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=SECONDS, help="roughly how long each run trains")
    parser.add_argument("--epsilon", help="the step of the single cases; a C peer's time does not depend on it")
    parser.add_argument("--coordinator", type=Path, help="a built binary; by default this tree is built")
    parser.add_argument("--baseline", type=Path, help="another built coordinator, to time in the same turns")
    parser.add_argument("--beside", type=Path, action="append", default=[], metavar="PROGRAM",
                        help="a further program with the arguments and output of peers/full.c; of several, the fastest counts")
    arguments = parser.parse_args()
    chosen = [parse_case(name) for name in arguments.names if name not in TABLES]
    if arguments.epsilon:
        chosen = [(replace(case, changes={"epsilon": arguments.epsilon}), option) for case, option in chosen]
    with tempfile.TemporaryDirectory() as folder:
        coordinator = arguments.coordinator or Path(folder, "coordinator")
        if not arguments.coordinator:
            subprocess.run(["go", "build", "-o", str(coordinator), "./cmd/coordinator"], cwd=ROOT, check=True)
        baseline = arguments.baseline and arguments.baseline.resolve()
        beside = [path.resolve() for path in arguments.beside]
        bench = Bench(coordinator.resolve(), Path(folder), arguments.turns, arguments.seconds, baseline, beside)
        bench.single_cases(chosen)
        for name in arguments.names:
            if name in TABLES:
                TABLES[name](bench)


if __name__ == "__main__":
    main()
