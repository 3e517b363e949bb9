"""A result outlasts copies, pools, narrow encodings and signals."""

import contextlib
import copy
import gc
import io
import os
import pickle
import signal
import subprocess
import sys
import time
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Callable

import numpy as np
from support import QUICK, SMALL, InFolder, run

import meanfield

ENDLESS = """
import meanfield, signal, sys, threading
def run():
    meanfield.run({
        "data": {"kind": "gaussian", "dim": 2, "target": "x1"},
        "network": {"particles": 100, "activation": "tanh"},
        "sgd": {"epsilon": 1e-4, "time": 1e6},
        "observe": {"limit": False, "times": [0.1], "snapshots": [0.1]},
    }, sys.argv[1], threads=1)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
"""


class LifetimeTest(InFolder):
    def test_every_copy_keeps_the_data_and_the_last_removes_it(self) -> None:
        ways: list[Callable[[Any], Any]] = [
            copy.copy, copy.deepcopy, meanfield.load, lambda result: meanfield.load(str(result.path)),
            lambda result: pickle.loads(pickle.dumps(result)),
        ]
        for way in ways:
            result = run(QUICK)
            expected, kept, folder = result.predict([[1, 2]]), way(result), result.path
            del result
            gc.collect()
            self.assertEqual((kept.particles.shape, kept.predict([[1, 2]])), ((20, 4), expected))
            folders = [folder, kept.path]
            del kept
            gc.collect()
            self.assertFalse(any(folder.parent.exists() for folder in folders))

    def test_results_come_back_from_a_pool(self) -> None:
        own = run(QUICK)
        with ProcessPoolExecutor(1) as pool:
            results = list(pool.map(run, [QUICK, QUICK]))
        for result in results:
            np.testing.assert_array_equal(result.particles, own.particles)

    def test_a_lost_folder_is_an_error(self) -> None:
        result = run(QUICK, out="here")
        os.rename("here", "there")
        with self.assertRaisesRegex(meanfield.Error, "is not there"):
            result.trajectory

    def test_a_narrow_encoding_loses_no_result(self) -> None:
        narrow = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
        with contextlib.redirect_stdout(narrow), contextlib.redirect_stderr(narrow):
            result: Any = meanfield.run(SMALL, out="日")
        narrow.seek(0)
        self.assertIn("\\u65e5", narrow.read())
        self.assertEqual(result.particles.shape, (20, 4))


@unittest.skipUnless(os.name == "posix", "sends signals")
class SignalTest(InFolder):
    def stop(self, script: str, number: int) -> int:
        """Send a signal to a script that is training, and return its exit status."""
        with subprocess.Popen([sys.executable, "-c", ENDLESS + script, "long"], stderr=subprocess.DEVNULL) as python:
            try:
                self.await_file("snapshots/*.npy")
                python.send_signal(number)
                return python.wait(60)
            finally:
                python.kill()

    def await_file(self, pattern: str) -> None:
        deadline = time.monotonic() + 60
        while not list(Path("long").glob(pattern)):
            self.assertLess(time.monotonic(), deadline, pattern)
            time.sleep(0.02)

    def test_sigterm_ends_python_after_the_checkpoint(self) -> None:
        self.assertEqual(self.stop("run()", signal.SIGTERM), -signal.SIGTERM)
        self.assertTrue(list(Path("long").glob("state/checkpoint-*")))

    def test_a_hangup_does_likewise(self) -> None:
        self.assertEqual(self.stop("run()", signal.SIGHUP), -signal.SIGHUP)
        self.assertTrue(list(Path("long").glob("state/checkpoint-*")))

    def test_a_handler_that_exits_waits_for_the_checkpoint(self) -> None:
        self.assertEqual(self.stop("signal.signal(signal.SIGTERM, lambda *_: sys.exit(7)); run()", signal.SIGTERM), 7)
        self.assertTrue(list(Path("long").glob("state/checkpoint-*")))

    def test_a_run_in_a_thread_stops_when_python_has_gone(self) -> None:
        self.stop("threading.Thread(target=run).start()", signal.SIGTERM)
        self.await_file("state/checkpoint-*")
        import fcntl  # which Windows lacks
        with contextlib.suppress(FileNotFoundError), open("long/.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # waits until the program has let go of the folder
        self.assertTrue(list(Path("long").glob("state/checkpoint-*")))
