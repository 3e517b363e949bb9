"""The coordinator's commands."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Mapping, Union

from ._errors import InputError, converting
from ._folders import Temporary, absolute
from ._program import call, show
from ._result import Report, Result
from ._settings import Writer

Location = Union[str, "os.PathLike[str]"]
Settings = Mapping[str, Any]


def run(
    experiment: Location | Settings, out: Location | None = None, set: Settings | None = None, *,
    quiet: bool = False, **flags: object,
) -> Result:
    """Train one run or a sweep, solve the limit and compare the two, as `coordinator run` does.

    `experiment` is a TOML file, its text, or a dict of its tables. `set` overrides keys, as in {"sgd.epsilon": 1e-4}.
    In a dict, `data.path` and `data.test` take an array, a pair (x, y) or a data frame, and `init.file` an array.
    Those are saved beside `out`, in OUT-inputs. Without `out`, the folder lasts only as long as the result.
    Other keywords are the command's flags, as in threads=4. `quiet` hides the progress and the findings.

    Ctrl-C or SIGTERM stops the run at a checkpoint, from which the same call resumes it.
    """
    return _compute("run", experiment, out, set, quiet, flags)


def limit(
    experiment: Location | Settings, out: Location | None = None, set: Settings | None = None, *,
    quiet: bool = False, **flags: object,
) -> Result:
    """Solve the limit alone. The arguments are those of `run`."""
    return _compute("limit", experiment, out, set, quiet, flags)


def load(folder: Location) -> Result:
    """Open a result folder."""
    path = absolute("folder", folder)
    if not os.path.isfile(path / "meanfield.json"):
        raise InputError(f"{folder} is not a result folder")
    return Result(path)


def report(*results: Location, out: Location) -> Report:
    """Draw several results, or their folders, in one report."""
    path = absolute("out", out)
    call("report", f"--out={path}", "--", *(str(absolute("results", result)) for result in results), quiet=True)
    return Report(path)


def example(name: str) -> str:
    """Return the text of a built-in experiment."""
    return call("example", "--", str(name), quiet=True)


def _compute(
    command: str, experiment: Location | Settings, out: Location | None, overrides: Settings | None, quiet: bool,
    flags: Settings,
) -> Result:
    if out is None:
        temporary = Temporary()
        result = Result(temporary.results)
    else:
        result = Result(absolute("out", out))
    writer = Writer(arrays=Path(f"{result.path}-inputs"))
    arguments = [f"--out={result.path}"]
    with converting("set"):
        arguments += [f"--set={key}={writer.value(key, value)}" for key, value in dict(overrides or {}).items()]
    arguments += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    if isinstance(experiment, Mapping):
        experiment = writer.document(experiment)
    if isinstance(experiment, str) and "\n" in experiment:
        findings = call(command, *arguments, "-", text=experiment, quiet=quiet)
    else:
        findings = call(command, *arguments, "--", str(absolute("experiment", experiment)), quiet=quiet)
    if not quiet:
        show(findings, sys.stdout)
    return result
