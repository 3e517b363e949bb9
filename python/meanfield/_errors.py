"""The package's exceptions."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator


class Error(RuntimeError):
    """The coordinator failed. The text is its own message."""


class InputError(Error, ValueError):
    """The input or the folder was refused, and nothing was computed."""


@contextmanager
def converting(name: str) -> Iterator[None]:
    """Blame an argument or a key for whatever is raised while its value is converted."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:  # each library of arrays has its own kinds
        raise InputError(f"{name}: {error}") from error
