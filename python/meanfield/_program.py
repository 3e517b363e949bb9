"""Finds and runs the coordinator."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from importlib import metadata
from typing import Iterable, Iterator, TextIO

from ._errors import Error, InputError, converting

ERROR_PREFIX = "coordinator: "
UNSEEN_PLACE = r"^standard input(, line \d+)?: "  # the lines of a dict mean nothing to its author
EXIT_BAD_INPUT = 2

NOT_FOUND = (
    "the program `coordinator` is not on PATH. Install a meanfield-sgd wheel, which holds it, or build it with Go: "
    "`go install ./cmd/...` in a clone of meanfield, and put the folder `$(go env GOPATH)/bin` on PATH"
)

if sys.platform == "win32":
    PROGRAM, STOP, OWN_GROUP = "coordinator.exe", signal.CTRL_BREAK_EVENT, subprocess.CREATE_NEW_PROCESS_GROUP
    FATAL_SIGNALS: list[signal.Signals] = []
else:
    PROGRAM, STOP, OWN_GROUP = "coordinator", signal.SIGTERM, 0
    FATAL_SIGNALS = [signal.SIGTERM, signal.SIGHUP]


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
                show(line, sys.stderr)

    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        with converting(arguments[0]):  # text that cannot be encoded, or is too long for a command line
            source.write(text.encode())
            source.seek(0)
            # A terminal sends Ctrl-C to a whole process group, and a notebook only to Python. So the coordinator gets
            # a group of its own, and its signals from here. If Python dies first, the broken pipe stops it.
            process = subprocess.Popen(
                [locate(), *arguments], stdin=source, stdout=output, stderr=subprocess.PIPE,
                encoding="utf-8", errors="replace", start_new_session=os.name == "posix", creationflags=OWN_GROUP,
            )
        with _outliving(process), process:
            assert process.stderr
            try:
                relay(process.stderr)
                process.wait()
            except BaseException as cause:  # Ctrl-C, or whatever the script's own signal handlers raise
                process.send_signal(STOP)
                relay(process.stderr)
                process.wait()
                if isinstance(cause, KeyboardInterrupt):
                    raise KeyboardInterrupt(_message(failure)) from None
                raise
            finally:
                process.kill()  # only if a second Ctrl-C has left it running
        output.seek(0)
        printed = output.read().decode(errors="replace")
    if process.returncode == 0:
        return printed
    if not quiet:
        show(printed, sys.stdout)  # a run that diverged has findings too
    kind = InputError if process.returncode == EXIT_BAD_INPUT and failure else Error
    raise kind(_message(failure) or f"the coordinator ended with status {process.returncode}")


def show(text: str, stream: TextIO) -> None:
    """Print what the stream can take. A narrow encoding or a closed terminal must not cost a run its results."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    with suppress(OSError, ValueError):
        print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=stream, flush=True)


@contextmanager
def _outliving(process: subprocess.Popen[str]) -> Iterator[None]:
    """Pass on the signals that would end Python at once, and let them do so after the coordinator's checkpoint."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        process.send_signal(number)

    # Only the main thread may set handlers. A signal that the script handles, or ignores as under nohup, is left alone.
    in_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in FATAL_SIGNALS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, pass_on)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _message(lines: list[str]) -> str:
    return re.sub(UNSEEN_PLACE, "", "".join(lines).removeprefix(ERROR_PREFIX)).strip()
