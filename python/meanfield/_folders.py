"""Names folders, and keeps the temporary ones for as long as they are used."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

from ._errors import converting


def absolute(name: str, location: Any) -> Path:
    """Return the path that an argument gives, in which ~ is the home folder."""
    with converting(name):
        return Path(os.path.abspath(os.path.expanduser(location)))


class Temporary:
    """A result folder that is removed with the last reference to this object.

    Copies share the folder. A pickle carries its files, since it may be opened after the folder is gone.
    """

    _living: weakref.WeakValueDictionary[str, Temporary] = weakref.WeakValueDictionary()

    def __init__(self, files: dict[str, bytes] | None = None) -> None:
        home = tempfile.mkdtemp(prefix="meanfield-")  # which also holds the run's arrays
        weakref.finalize(self, _remove, home, os.getpid())
        self.results = Path(home, "results").absolute()
        self._living[os.path.realpath(self.results)] = self
        for name, contents in (files or {}).items():
            file = self.results / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(contents)

    @classmethod
    def holding(cls, path: Path) -> Temporary | None:
        """Return the object that keeps a folder, if it is a temporary one."""
        with converting("the folder"):
            return cls._living.get(os.path.realpath(path))

    def __deepcopy__(self, _: object) -> Temporary:
        return self

    def __reduce__(self) -> tuple[type[Temporary], tuple[dict[str, bytes]]]:
        files = (file for file in self.results.rglob("*") if file.is_file())
        return Temporary, ({file.relative_to(self.results).as_posix(): file.read_bytes() for file in files},)


def _remove(home: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked process inherits the object, but not the folder
        shutil.rmtree(home, ignore_errors=True)
