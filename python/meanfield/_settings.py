"""Writes Python values as an experiment file takes them. The coordinator does all the checking."""

from __future__ import annotations

import hashlib
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

import numpy as np
import pandas as pd

from ._program import InputError

FILE_KEYS = ("data.path", "data.test", "init.file")


def encode(table: Any) -> tuple[bytes, str]:
    """Return the contents and the suffix of a file that holds a data frame, an array, or a pair (x, y)."""
    if isinstance(table, tuple) and len(table) == 2 and _has_names(table[0]):
        features, labels = table
        table = pd.concat([features, pd.Series(np.ravel(labels), index=features.index, name="y")], axis=1)
    elif isinstance(table, tuple):
        table = np.column_stack(table)
    if _has_names(table):
        return table.to_csv(index=False).encode(), ".csv"
    file = io.BytesIO()
    values = np.asarray(table)
    np.save(file, values if np.iscomplexobj(values) else values.astype(np.float64))  # the program refuses the former
    return file.getvalue(), ".npy"


def _has_names(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and not pd.api.types.is_numeric_dtype(table.columns)


@dataclass
class Writer:
    """Turns settings into TOML, and the arrays among them into files."""

    arrays: Path  # the folder for those files

    def document(self, tables: Mapping[str, Any]) -> str:
        """Write a whole experiment."""
        lines = [self._pair("", name, value) for name, value in tables.items() if not isinstance(value, Mapping)]
        for name, table in tables.items():
            if isinstance(table, Mapping):
                lines.append(f"[{_quote(name)}]")
                lines.extend(self._pair(name + ".", key, value) for key, value in table.items())
        return "\n".join(lines) + "\n"

    def value(self, key: str, value: Any) -> str:
        """Write the value of a key, such as `sgd.epsilon`."""
        swept = key.startswith("sweep.") and isinstance(value, list)
        if key.removeprefix("sweep.") in FILE_KEYS and swept:
            value = [self._file(key, item) for item in value]
        elif key in FILE_KEYS:
            value = self._file(key, value)
        if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays
            value = value.tolist()
        if isinstance(value, Mapping):
            return "{" + ", ".join(self._pair(key + ".", name, item) for name, item in value.items()) + "}"
        if isinstance(value, (list, tuple, range)):
            return "[" + ", ".join(self.value(key, item) for item in value) + "]"
        if isinstance(value, (str, os.PathLike)):
            return _quote(os.fspath(value))
        if isinstance(value, (bool, int, float)):
            return repr(value).lower()
        raise InputError(f"{key}: an experiment cannot hold {value!r}")

    def _pair(self, table: str, name: str, value: Any) -> str:
        return f"{_quote(name)} = {self.value(table + name, value)}"

    def _file(self, key: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        try:
            contents, suffix = encode(np.asarray(value) if key.endswith("init.file") else value)
        except (TypeError, ValueError) as error:
            raise InputError(f"{key}: {error}") from None
        # Named by its contents, a file never replaces the one that an earlier run read.
        path = self.arrays / (hashlib.sha256(contents).hexdigest()[:16] + suffix)
        if not path.is_file() or path.stat().st_size != len(contents):
            self.arrays.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
        return str(path)


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # TOML's strings are JSON's
