"""Trains a wide two-layer network by SGD, solves its mean-field limit, and compares the two.

The package drives the `coordinator` program and reads the files that it writes:

    result = meanfield.run("e.toml", out="results", set={"network.particles": 1e5})
    result.trajectory.plot(x="t", y=["risk", "limit_risk"])
"""

from ._commands import example, limit, load, report, run
from ._errors import Error, InputError
from ._result import Report, Result

__all__ = ["Error", "InputError", "Report", "Result", "example", "limit", "load", "report", "run"]
