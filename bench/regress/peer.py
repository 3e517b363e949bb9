"""Time pandas and SGDRegressor to a given error: peer.py TABLE.csv LEAST_MSE TOLERANCE.

The peer gets every advantage that whole epochs allow: no shuffling, the faster of two
settings, and a stop at the first epoch that is good enough. Checking the error is not timed.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from sklearn.linear_model import SGDRegressor
from sklearn.preprocessing import StandardScaler

MAX_EPOCHS = 50


def fit(model: SGDRegressor, x: np.ndarray, y: np.ndarray, least: float, tolerance: float,
        budget: float) -> tuple[float, float, int]:
    """Return the seconds, the relative excess error and the epochs, giving up past the budget."""
    seconds, excess, epochs = 0.0, np.inf, 0
    while excess > tolerance and epochs < MAX_EPOCHS and seconds < budget:
        start = time.perf_counter()
        model.partial_fit(x, y)
        seconds += time.perf_counter() - start
        excess, epochs = float(np.mean((model.predict(x) - y) ** 2)) / least - 1, epochs + 1
    return seconds, excess, epochs


def main(path: str, least: float, tolerance: float) -> None:
    start = time.perf_counter()
    table = pd.read_csv(path, dtype=np.float64)
    loaded = time.perf_counter()
    y = table.pop("y").to_numpy()
    x = np.ascontiguousarray(StandardScaler(copy=False).fit_transform(table.to_numpy()))
    scaling = time.perf_counter() - loaded

    results, budget = [], np.inf
    for name, settings in {"averaged": {"average": True}, "power_t=0.5": {"power_t": 0.5, "eta0": 0.05}}.items():
        model = SGDRegressor(penalty=None, shuffle=False, **settings)
        seconds, excess, epochs = fit(model, x, y, least, tolerance, budget)
        missed = excess > tolerance
        budget = budget if missed else min(budget, seconds)
        setting = f"SGDRegressor, {name}, {epochs} epochs, {scaling:.3f} s of it scaling" + (", MISSED the error" if missed else "")
        timing = {"Load": loaded - start, "Fit": scaling + seconds, "Excess": excess, "Setting": setting}
        results.append(((missed, excess if missed else seconds), timing))
    json.dump(min(results, key=lambda result: result[0])[1], sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]))
