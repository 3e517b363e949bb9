"""The coordinator's commands."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Mapping, Union

from ._program import InputError, call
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

    Ctrl-C stops the run at a checkpoint, from which the same call resumes it.
    """
    return _compute("run", experiment, out, set or {}, quiet, flags)


def limit(
    experiment: Location | Settings, out: Location | None = None, set: Settings | None = None, *,
    quiet: bool = False, **flags: object,
) -> Result:
    """Solve the limit alone. The arguments are those of `run`."""
    return _compute("limit", experiment, out, set or {}, quiet, flags)


def load(folder: Location) -> Result:
    """Open a result folder."""
    path = Path(folder).absolute()
    if not (path / "meanfield.json").is_file():
        raise InputError(f"{folder} is not a result folder")
    return Result(path)


def report(*results: Location, out: Location) -> Report:
    """Draw several results, or their folders, in one report."""
    call("report", f"--out={os.fspath(out)}", "--", *(os.fspath(result) for result in results), quiet=True)
    return Report(Path(out).absolute())


def example(name: str) -> str:
    """Return the text of a built-in experiment."""
    return call("example", "--", name, quiet=True)


def _compute(
    command: str, experiment: Location | Settings, out: Location | None, overrides: Settings, quiet: bool,
    flags: Settings,
) -> Result:
    if out is None:
        home = tempfile.mkdtemp(prefix="meanfield-")
        result = Result(Path(home, "results"))
        weakref.finalize(result, shutil.rmtree, home, ignore_errors=True)
    else:
        result = Result(Path(os.path.abspath(out)))
    writer = Writer(arrays=Path(f"{result.path}-inputs"))
    arguments = [f"--out={result.path}"]
    arguments += [f"--set={key}={writer.value(key, value)}" for key, value in overrides.items()]
    arguments += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    if isinstance(experiment, Mapping):
        experiment = writer.document(experiment)
    if isinstance(experiment, str) and "\n" in experiment:
        findings = call(command, *arguments, "-", text=experiment, quiet=quiet)
    else:
        findings = call(command, *arguments, "--", os.fspath(experiment), quiet=quiet)
    if not quiet:
        print(findings, end="")
    return result
