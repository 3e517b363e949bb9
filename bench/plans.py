#!/usr/bin/python3
"""Checks `coordinator plan` against the runs that it advises, and against a search, and prints a Markdown table.

Usage: PYTHONPATH=python bench/plans.py [EXAMPLE…], with `coordinator` on PATH. docs/plan.md has the method.
"""
import sys
import tempfile
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

import meanfield

Size = tuple[int, float]  # N and ε

PILOT_SEEDS = range(1, 9)
FRESH_SEEDS = range(101, 301)
SEARCH_SEEDS = FRESH_SEEDS[:60]
SEEDS_FOR_EACH_SINGLE = 8
SAVINGS = [2, 2.8, 4, 5.6]  # the search tries runs that are so many times cheaper than the advised one
SHIFTS = [0.5, 1, 2]  # with N and ε both multiplied by these, which keeps the cost
TIMES = [0, 0.1, 0.2, 0.5, 1]


@dataclass
class Case:
    of: str
    within: float
    widths: list[int]
    steps: list[float]


CASES = {
    "quadratic": Case("risk", 0.2, [50, 200], [1e-3, 2.5e-4]),
    "relu-teacher": Case("risk", 0.01, [50, 200], [4e-3, 1e-3]),
    "erf-teacher": Case("function_distance", 0.05, [50, 200], [4e-3, 1e-3]),
    "anisotropic": Case("risk", 0.05, [50, 200], [2e-3, 5e-4]),
    "isotropic": Case("risk", 0.05, [50, 200], [2e-4, 5e-5]),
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


def cheaper(size: Size, saving: float, shift: float) -> Size:
    """Round the step to one that divides all the times, or each run would add times to the limit."""
    epsilon = TIMES[1] / max(round(TIMES[1] / (size[1] * shift * saving**0.5)), 1)
    return round(size[0] / size[1] / saving * epsilon), epsilon


def check(name: str, case: Case, folder: str) -> str:
    pilot = train(name, list(product(product(case.widths, case.steps), PILOT_SEEDS)), f"{folder}/pilot")
    size = advised(pilot, case, {})
    finest = {"network.particles": max(case.widths), "sgd.epsilon": min(case.steps)}
    singles = [advised(pilot, case, {**finest, "seed": seed}) for seed in PILOT_SEEDS]
    fresh = iter(FRESH_SEEDS)
    from_singles = [(single, next(fresh)) for single in singles for _ in range(SEEDS_FOR_EACH_SINGLE)]
    from_sweep = list(product([size], FRESH_SEEDS))
    searched = {
        (saving, shift): list(product([cheaper(size, saving, shift)], SEARCH_SEEDS))
        for saving, shift in product(SAVINGS, SHIFTS)
    }
    rows = train(name, sum(searched.values(), from_sweep + from_singles), f"{folder}/all").sweep
    assert rows is not None
    gaps = rows["risk_gap" if case.of == "risk" else case.of].abs().where(rows.status == "finished", float("inf"))
    worst: pd.Series = gaps.groupby([rows.particles, rows.epsilon, rows.seed]).max()

    def share(runs: list[tuple[Size, int]]) -> float:
        return sum(worst[(*size, seed)] <= case.within for size, seed in runs) / len(runs)

    best = {saving: max(share(searched[saving, shift]) for shift in SHIFTS) for saving in SAVINGS}
    cells = [
        f"`{name}`", f"`{case.of}` within {case.within}", f"{size[0]}, {size[1]:g}", f"{share(from_sweep):.0%}",
        *(f"{best[saving]:.0%}" for saving in SAVINGS), f"{share(from_singles):.0%}",
        f"{pd.Series([n / epsilon for n, epsilon in singles]).median() / (size[0] / size[1]):.1f}",
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    head = ["Example", "Asked", "N, ε", "Within", *(f"At 1/{saving}" for saving in SAVINGS), "From one run", "Its cost"]
    print("| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            print(check(name, CASES[name], folder), flush=True)


if __name__ == "__main__":
    main()
