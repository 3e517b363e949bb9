"""Reads a result folder."""

from __future__ import annotations

import html
import io
import json
import tempfile
from pathlib import Path
from typing import Any, Literal, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from . import _arrays
from ._errors import Error, InputError, converting
from ._folders import Temporary
from ._program import call


class Report:
    """A folder with a report, which a notebook shows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._temporary = Temporary.holding(path)  # which lasts as long as anything refers to it

    @property
    def path(self) -> Path:
        """The folder."""
        return self._temporary.results if self._temporary else self._path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<meanfield.{type(self).__name__} in {self.path}>"

    def _repr_html_(self) -> str | None:
        page = self.path / "report.html"
        if not page.is_file():
            return None
        source = html.escape(page.read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{source}" sandbox="allow-scripts" style="width:100%; height:48em; border:0"></iframe>'

    def figure(self, name: str) -> pd.DataFrame:
        """Return the numbers that a figure, such as `risk`, draws."""
        names = sorted(file.stem for file in self.path.glob("figures/*.csv"))
        if str(name) not in names:
            raise InputError(f"{self.path} has no figure {name!r}, only {names}")
        return _read_csv(self.path / "figures" / f"{name}.csv")


class Result(Report):
    """A result folder. Each property reads its file anew, and is None if the folder has no such file."""

    @property
    def trajectory(self) -> pd.DataFrame | None:
        """A run: a row for each observed time."""
        return self._table("trajectory.csv")

    @property
    def limit(self) -> pd.DataFrame | None:
        """The limit at the same times."""
        return self._table("limit.csv")

    @property
    def sweep(self) -> pd.DataFrame | None:
        """A sweep: a row for each run and time."""
        return self._table("sweep.csv")

    @property
    def rates(self) -> dict[str, Any] | None:
        """A sweep's fitted slopes."""
        return self._object("rates.json")

    @property
    def summary(self) -> dict[str, Any] | None:
        """What the run cost."""
        return self._object("summary.json")

    @property
    def particles(self) -> NDArray[np.float64] | None:
        """The final particles, with the columns a, b, w1…wd. With k outputs, a takes k columns."""
        file = self._file("particles.npy")
        return np.load(file) if file else None

    @property
    def classes(self) -> NDArray[Any] | None:
        """The classes in the order of the outputs, as the text or numbers given. With one output, −1 is first."""
        tables = (self._object("meanfield.json") or {}).get("columns", [{}])
        names = tables[0].get("classes")
        if any(table.get("classes") != names for table in tables):
            raise Error(f"the runs in {self.path} differ in their classes")
        if names is None:
            return None
        return np.asarray(names if tables[0].get("text_classes") else [json.loads(name) for name in names])

    def predict(
        self, x: ArrayLike | pd.DataFrame, time: float | None = None, of: Literal["network", "limit"] | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> NDArray[np.float64]:
        """Return the prediction at each row of x, at an observed time or else the last.

        With k outputs, it is an array of rows × k, in the order of the targets or of `classes`.
        It is the network's if the folder holds its particles, and otherwise the limit's; `of` chooses.
        In a sweep, `where` picks a run by its swept values, as in {"seed": 2}.
        """
        if of is not None and str(of) not in ("network", "limit"):
            raise InputError(f'of is {of!r}, but must be "network" or "limit"')
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "x")
            with converting("x"):
                _arrays.save(_arrays.as_points(x), file)
            command = ["predict", str(self.path), str(file), *_choice(time, where)]
            try:
                printed = _predicted(command, of)
            except InputError as error:
                raise InputError(str(error).replace(str(file), "x")) from None
        values = _read_csv(io.StringIO(printed)).filter(regex="^(limit_)?prediction").to_numpy(dtype=np.float64)
        return values if values.shape[1] > 1 else values[:, 0]

    def sample(
        self, count: int, time: float | None = None, where: Mapping[str, Any] | None = None, seed: int = 1,
    ) -> NDArray[np.float64]:
        """Return independent draws from the limit's law, laid out as the particles."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "draws.npy")
            flags = [f"--count={count}", f"--seed={seed}", f"--out={file}", *_choice(time, where)]
            call("sample", str(self.path), *flags, quiet=True)
            return np.load(file)

    def plan(self, within: float, of: str = "risk", where: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return the settings, for `set=`, that keep the gap in a quantity within a tolerance for 19 seeds in 20.

        They hold N and ε, and whatever else must be fixed with them. In a sweep over other keys, `where` picks values.
        """
        flags = [f"--within={within}", f"--of={of}", *_choice(None, where)]
        settings: dict[str, Any] = json.loads(call("plan", str(self.path), "--json", *flags, quiet=True))
        return settings

    def _file(self, name: str) -> Path | None:
        if not self.path.is_dir():
            raise Error(f"the folder {self.path} is not there")
        file = self.path / name
        return file if file.is_file() else None

    def _table(self, name: str) -> pd.DataFrame | None:
        file = self._file(name)
        return _read_csv(file) if file else None

    def _object(self, name: str) -> dict[str, Any] | None:
        file = self._file(name)
        return json.loads(file.read_bytes()) if file else None


def _predicted(command: list[str], of: str | None) -> str:
    """Return the table of one predictor, since the limit's may cost far more than the network's."""
    try:
        return call(*command, f"--of={of or 'network'}", quiet=True)
    except InputError:
        if of:
            raise
    return call(*command, quiet=True)  # which gives the limit's, or names the fault


def _read_csv(source: Path | io.StringIO) -> pd.DataFrame:
    # Only an empty cell is missing: a swept text may well be "NA" or "None".
    return pd.read_csv(source, float_precision="round_trip", keep_default_na=False, na_values=[""], low_memory=False)


def _choice(time: float | None, where: Mapping[str, Any] | None) -> list[str]:
    with converting("where"):
        flags = [f"--where={key}={value}" for key, value in dict(where or {}).items()]
    return flags if time is None else [*flags, f"--time={time}"]
