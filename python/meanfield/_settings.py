"""Writes Python values as an experiment file takes them. The coordinator does all the checking."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from . import _arrays
from ._errors import InputError, converting
from ._folders import absolute

FILE_KEYS = ("data.path", "data.test", "init.file")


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
                lines.extend(self._pair(f"{name}.", key, value) for key, value in table.items())
        return "\n".join(lines) + "\n"

    def value(self, key: str, value: Any) -> str:
        """Write the value of a key, such as `sgd.epsilon`."""
        with converting(key):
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
        return f"{_quote(name)} = {self.value(f'{table}{name}', value)}"

    def _file(self, key: str, value: Any) -> str:
        if isinstance(value, str):
            return os.path.expanduser(value)
        if isinstance(value, os.PathLike):
            return str(absolute(key, value))
        table = _arrays.as_particles(value) if key.endswith("init.file") else _arrays.as_table(value)
        # Named by its contents, a file never replaces the one that an earlier run read.
        path = self.arrays / f"{_arrays.digest(table)}.npy"
        _arrays.save(table, path)
        return str(path)


def _quote(text: str) -> str:
    return json.dumps(str(text), ensure_ascii=False)  # TOML's strings are JSON's
