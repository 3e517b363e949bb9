"""Finds and runs the coordinator."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib import metadata
from typing import Iterable

ERROR_PREFIX = "coordinator: "
UNSEEN_PLACE = r"^standard input(, line \d+)?: "  # the lines of a dict mean nothing to its author
EXIT_BAD_INPUT = 2

NOT_FOUND = (
    "the program `coordinator` is not on PATH. Install a meanfield-sgd wheel, which holds it, or build it with Go: "
    "`go install ./cmd/...` in a clone of meanfield, and put the folder `$(go env GOPATH)/bin` on PATH"
)

if sys.platform == "win32":
    PROGRAM, STOP, OWN_GROUP = "coordinator.exe", signal.CTRL_BREAK_EVENT, subprocess.CREATE_NEW_PROCESS_GROUP
else:
    PROGRAM, STOP, OWN_GROUP = "coordinator", signal.SIGTERM, 0


class Error(RuntimeError):
    """The coordinator failed. The text is its own message."""


class InputError(Error, ValueError):
    """The input or the folder was refused, and nothing was computed."""


def locate() -> str:
    """Return the coordinator that came in this package's wheel, or else the one on PATH."""
    try:
        installed = metadata.files("meanfield-sgd") or []
    except metadata.PackageNotFoundError:
        installed = []
    beside = [str(file.locate()) for file in installed if file.name == PROGRAM]
    for candidate in [*beside, PROGRAM]:
        found = shutil.which(candidate)
        if found:
            return found
    raise Error(NOT_FOUND)


def call(*arguments: str, text: str = "", quiet: bool = False) -> str:
    """Run the coordinator with some text as its input, show its progress, and return what it printed."""
    failure: list[str] = []

    def relay(lines: Iterable[str]) -> None:
        for line in lines:
            if failure or line.startswith(ERROR_PREFIX):
                failure.append(line)
            elif not quiet:
                print(line, end="", file=sys.stderr, flush=True)

    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(text.encode())
        source.seek(0)
        # A terminal sends Ctrl-C to a whole process group, a notebook only to Python, and a second signal kills the
        # coordinator before its checkpoint. So it gets a group of its own, and exactly one signal, from here.
        with subprocess.Popen(
            [locate(), *arguments], stdin=source, stdout=output, stderr=subprocess.PIPE,
            encoding="utf-8", errors="replace", start_new_session=os.name == "posix", creationflags=OWN_GROUP,
        ) as process:
            assert process.stderr
            try:
                relay(process.stderr)
                process.wait()
            except KeyboardInterrupt:
                process.send_signal(STOP)
                relay(process.stderr)
                process.wait()
                raise KeyboardInterrupt(_message(failure)) from None
            finally:
                process.kill()  # only if a second Ctrl-C, or a fault of ours, has left it running
        output.seek(0)
        printed = output.read().decode()
    if process.returncode == 0:
        return printed
    if not quiet:
        print(printed, end="")  # a run that diverged has findings too
    kind = InputError if process.returncode == EXIT_BAD_INPUT and failure else Error
    raise kind(_message(failure) or f"the coordinator ended with status {process.returncode}")


def _message(lines: list[str]) -> str:
    return re.sub(UNSEEN_PLACE, "", "".join(lines).removeprefix(ERROR_PREFIX)).strip()
