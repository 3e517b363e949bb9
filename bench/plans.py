#!/usr/bin/python3
"""Checks `coordinator plan` against the runs that it advises, and against a search, and prints a Markdown table.

Usage: PYTHONPATH=python bench/plans.py [EXAMPLE…], with `coordinator` on PATH. docs/plan.md has the method.
"""
import sys
import tempfile
from dataclasses import dataclass
from itertools import product
from statistics import median
from typing import Any

import meanfield

Size = tuple[int, float]  # N and ε

PILOT_SEEDS = range(1, 9)
FRESH_SEEDS = range(101, 301)
SEEDS_FOR_EACH_SINGLE = 8
SHIFTS = [0.5, 1, 2]  # the search multiplies both N and ε by these, which keeps the cost
TIMES = [0, 0.1, 0.2, 0.5, 1]


@dataclass
class Case:
    of: str
    within: float
    widths: list[int]
    steps: list[float]


CASES = {
    "quadratic": Case("risk", 0.35, [50, 200], [4e-4, 1e-4]),
    "relu-teacher": Case("risk", 0.015, [50, 200], [4e-3, 1e-3]),
    "erf-teacher": Case("function_distance", 0.05, [50, 200], [4e-3, 1e-3]),
    "anisotropic": Case("risk", 0.025, [50, 200], [2e-3, 5e-4]),
    "isotropic": Case("risk", 0.04, [50, 200], [8e-4, 2e-4]),
}


def train(name: str, runs: list[tuple[Size, int]], out: str) -> meanfield.Result:
    settings: dict[str, Any] = {
        "sgd.time": TIMES[-1], "observe.times": TIMES, "observe.tracers": 0, "observe.risk_samples": 1000,
        "limit.tolerance": 1e-4, "limit.effort": 0.1,
        "sweep": {"network.particles, sgd.epsilon, seed": [[*size, seed] for size, seed in dict.fromkeys(runs)]},
    }
    return meanfield.run(meanfield.example(name), out=out, set=settings, quiet=True)


def advised(result: meanfield.Result, case: Case, where: dict[str, Any]) -> Size:
    settings = result.plan(case.within, of=case.of, where=where)
    return settings["network.particles"], settings["sgd.epsilon"]


def quartered(size: Size, shift: float) -> Size:
    """Return a size of a quarter of the cost. Its step divides all the times, or it would add times to the limit."""
    n, epsilon = size
    longer = TIMES[1] / round(TIMES[1] / (2 * shift * epsilon))
    return round(n * longer / epsilon / 4), longer


def check(name: str, case: Case, folder: str) -> bool:
    """Print the row of one example, and return whether the plans met their aims."""
    pilot = train(name, list(product(product(case.widths, case.steps), PILOT_SEEDS)), f"{folder}/pilot")
    size = advised(pilot, case, {})
    finest = {"network.particles": max(case.widths), "sgd.epsilon": min(case.steps)}
    singles = [advised(pilot, case, {**finest, "seed": seed}) for seed in PILOT_SEEDS]

    from_sweep = list(product([size], FRESH_SEEDS))
    from_singles = list(zip(singles * SEEDS_FOR_EACH_SINGLE, FRESH_SEEDS))
    searched = [list(product([quartered(size, shift)], FRESH_SEEDS)) for shift in SHIFTS]
    rows = train(name, sum(searched, from_sweep + from_singles), f"{folder}/all").sweep
    assert rows is not None
    gaps = rows["risk_gap" if case.of == "risk" else case.of].abs()
    worst = gaps.groupby([rows.particles, rows.epsilon, rows.seed]).max()

    def share(runs: list[tuple[Size, int]]) -> float:
        return sum(worst[(*size, seed)] <= case.within for size, seed in runs) / len(runs)

    dearer = median(n / epsilon for n, epsilon in singles) / (size[0] / size[1])
    print(
        f"| `{name}` | `{case.of}` within {case.within} | {size[0]}, {size[1]:g} | {share(from_sweep):.1%} |",
        f"{', '.join(f'{share(runs):.1%}' for runs in searched)} | {share(from_singles):.0%} | {dearer:.1f}× |",
        flush=True,
    )
    return min(share(from_sweep), share(from_singles)) >= 0.9 > max(map(share, searched))


def main() -> None:
    print("| Example | Asked | Advised N, ε | Within | Within, at ¼ of the cost | Within, from one run | Its cost |")
    print("|---" * 7 + "|")
    missed = []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            if not check(name, CASES[name], folder):
                missed.append(name)
    if missed:
        sys.exit(f"the plans missed an aim on {', '.join(missed)}")


if __name__ == "__main__":
    main()
