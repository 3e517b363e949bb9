"""Writes arrays and data frames as .npy files, a few rows at a time, so that none is copied whole.

An array becomes a plain array. A data frame or a pair (x, y) becomes a structured one, whose fields are its columns.
A missing or masked value becomes NaN or empty text, which the coordinator refuses in any column that it uses.
"""

from __future__ import annotations

import hashlib
import os
import struct
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import pandas as pd

CHUNK_BYTES = 8 << 20
LONGEST_TEXT = 100  # characters; every cell of a column takes the room of its longest
TARGET_TITLE = "target"  # marks the field that holds a pair's y, whatever the features are called; more are numbered


@dataclass
class Plain:
    """An array of rows and columns."""

    values: Any

    def pieces(self) -> Iterator[bytes]:
        """Yield the bytes of the file."""
        rows, columns = self.values.shape
        kind = _stored_type(self.values)
        yield _header(kind, (rows, columns))
        for span in _spans(rows, np.dtype(kind).itemsize * columns):
            yield _numbers(self.values[span], kind).tobytes()


@dataclass
class Field:
    """A column, or an array of columns that have no names of their own."""

    name: str | tuple[str, str]  # it may have a title before it
    type: str
    values: Any

    def description(self, name: str | tuple[str, str]) -> Any:
        """Return the field as NumPy describes one."""
        return (name, self.type) if self.values.ndim == 1 else (name, self.type, self.values.shape[1:])


@dataclass
class Structured:
    """Fields of one length."""

    fields: list[Field]

    def pieces(self) -> Iterator[bytes]:
        """Yield the bytes of the file."""
        rows = len(self.fields[0].values)
        yield _header([field.description(field.name) for field in self.fields], (rows,))
        # The coordinator judges the real names, which may be empty or stand twice.
        record = np.dtype([field.description(str(j)) for j, field in enumerate(self.fields)])
        for span in _spans(rows, record.itemsize):
            chunk = np.empty(span.stop - span.start, record)
            for j, field in enumerate(self.fields):
                values = field.values[span]
                chunk[str(j)] = values if values.ndim == 1 else _numbers(values, field.type)
            yield chunk.tobytes()


def as_table(value: Any) -> Plain | Structured:
    """Convert a data frame, an array, or a pair (x, y)."""
    if not isinstance(value, tuple):
        return as_points(value)
    if len(value) != 2:
        raise ValueError(f"a tuple must be a pair (x, y), but this has {len(value)} items")
    x, y = _rows(value[0], "x", flat=True), _rows(value[1], "y", flat=True)
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} rows, but y has {len(y)}")
    fields = _fields(x) if isinstance(x, pd.DataFrame) else [Field("x", _stored_type(x), x)]
    taken = {str(name) for name in x.columns} if isinstance(x, pd.DataFrame) else _numbered("x", x.shape[1])
    return Structured([*fields, *_targets(y, taken, _is_exact(x))])


def as_points(value: Any) -> Plain | Structured:
    """Convert a data frame or an array that has a row for each point."""
    x = _rows(value, "the array", flat=False)
    return Structured(_fields(x)) if isinstance(x, pd.DataFrame) else Plain(x)


def as_particles(value: Any) -> Plain:
    """Convert an array whose columns go by their place."""
    return Plain(_rows(_masked(value), "the array", flat=False))


def digest(table: Plain | Structured) -> str:
    """Return a name for the contents of the file. This reads every value, and so finds any that is of no use."""
    total = hashlib.sha256()
    for piece in table.pieces():
        total.update(piece)
    return total.hexdigest()[:16]


def save(table: Plain | Structured, path: Path) -> None:
    """Write the file whole or not at all, since other processes may be reading one of that name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines(table.pieces())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _rows(value: Any, name: str, flat: bool) -> Any:
    """Return a data frame or a masked array, with rows and columns. With `flat`, a vector is one column."""
    rows = value if isinstance(value, pd.DataFrame) else _masked(value)
    if not isinstance(rows, pd.DataFrame) and rows.dtype.names:
        rows = pd.DataFrame({field: _series(rows[field]) for field in rows.dtype.names})
    if flat and rows.ndim == 1:
        rows = rows[:, np.newaxis]
    if rows.ndim != 2 or 0 in rows.shape:
        raise ValueError(f"{name} has the shape {rows.shape}, but needs a row for each point, and a column or more")
    return rows


def _masked(value: Any) -> Any:
    """Keep the array's layout. By default NumPy would copy a slice of columns, or the values of a data frame."""
    return np.ma.asarray(value, order="K")


def _series(vector: Any) -> pd.Series:
    """Convert a masked vector. Left to itself, pandas would put the text "nan" where text is masked."""
    return pd.Series(np.ma.getdata(vector)).mask(np.ma.getmaskarray(vector))


def _targets(y: Any, taken: set[str], exact: bool) -> list[Field]:
    """Return the fields of a pair's y, under names that no feature has taken."""
    def unlike_features(name: str, length: int = 0) -> str:
        while name in taken or taken & _numbered(name, length):
            name += "_"
        return name

    if y.shape[1] == 1:
        labels = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else _series(y[:, 0])
        return [_field((TARGET_TITLE, unlike_features("y")), labels, exact)]
    if not isinstance(y, pd.DataFrame):
        return [Field((TARGET_TITLE, unlike_features("y", y.shape[1])), _stored_type(y), y)]
    return [
        _field((f"{TARGET_TITLE} {j + 1}", unlike_features(str(name))), series, exact)
        for j, (name, series) in enumerate(y.items())
    ]


def _numbered(name: str, length: int) -> set[str]:
    """Return the names that the coordinator gives to the columns of a field that is a vector."""
    return {f"{name}{j + 1}" for j in range(length)}


def _stored_type(values: Any) -> str:
    """Keep whole numbers and float32 as they are, so that images take no more room on the disk than in memory."""
    kind = values.dtype
    if (kind.kind in "biu" or kind == np.float32) and not np.ma.is_masked(values):
        return str(kind.str)
    return "<f8"


def _numbers(values: Any, kind: str) -> Any:
    if values.dtype.kind not in "biufOSU":
        raise ValueError(f"the array has the type {values.dtype}, but needs real numbers")
    numbers = values.astype(kind, copy=False)
    return numbers.filled(np.nan) if np.ma.is_masked(numbers) else np.ma.getdata(numbers)


def _is_exact(x: Any) -> bool:
    """Say whether short floats count exactly, as in a plain array. The identities of stored runs rest on this.

    Under names in text, they count as the decimals that they print as: a data frame gives the same run as its CSV file.
    """
    return not isinstance(x, pd.DataFrame) or pd.api.types.is_numeric_dtype(x.columns)


def _fields(frame: pd.DataFrame) -> list[Field]:
    exact = _is_exact(frame)
    return [_field(str(name), series, exact) for name, series in frame.items()]


def _field(name: str | tuple[str, str], series: pd.Series, exact: bool) -> Field:
    if series.dtype.kind == "O":  # categories and objects may be numbers, which must not become text
        series = series.astype(object).infer_objects()
    kind = series.dtype
    if not isinstance(kind, np.dtype) and kind.kind in "biuf":  # a nullable type
        series = pd.Series(series.to_numpy(np.float32 if kind == "Float32" else np.float64, na_value=np.nan))
        kind = series.dtype
    if kind.kind == "f" and exact:
        return Field(name, "<f8", series.to_numpy())
    if kind.kind in "biu" or kind.kind == "f" and kind.itemsize in (4, 8):
        return Field(name, kind.str, series.to_numpy())
    codes, texts = pd.factorize(series.astype(str).where(series.notna(), ""))
    cells = np.array([_shortened(text).encode() for text in texts], dtype=bytes)
    return Field(name, cells.dtype.str, cells[codes])


def _shortened(text: str) -> str:
    """Cut a long text so that it still differs from every other."""
    if len(text) <= LONGEST_TEXT:
        return text
    return text[:LONGEST_TEXT] + "…" + hashlib.sha256(text.encode()).hexdigest()[:16]


def _spans(rows: int, row_bytes: int) -> Iterator[slice]:
    step = max(CHUNK_BYTES // row_bytes, 1)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def _header(description: object, shape: tuple[int, ...]) -> bytes:
    """Return a header in version 3 of the format, the only one that takes any name. NumPy has no call for it."""
    magic, alignment = np.lib.format.magic(3, 0), 64
    text = repr({"descr": description, "fortran_order": False, "shape": shape}).encode()
    text += b" " * (-(len(magic) + 4 + len(text) + 1) % alignment) + b"\n"
    return magic + struct.pack("<I", len(text)) + text
