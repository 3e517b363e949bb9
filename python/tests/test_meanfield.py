"""Uses the package as a researcher would. `go test` runs these on the source, and scripts/check-wheel on a wheel."""

import contextlib
import html
import io
import os
import re
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from support import QUICK, SMALL, InFolder, predict, run

import meanfield

TUTORIAL = Path(__file__).resolve().parents[2] / "docs" / "tutorial.md"


class PackageTest(InFolder):
    def test_a_run_is_read_back(self) -> None:
        result = run(SMALL, out="a folder", set={"network.particles": 1e2}, threads=1)
        self.assertEqual(list(result.trajectory.t), [0, 0.1, 0.2])
        self.assertEqual(list(result.trajectory.limit_risk), list(result.limit.risk))
        variance = result.limit.risk_variance_particles / 100 + result.limit.risk_variance_samples * 1e-3
        self.assertGreater(variance.min(skipna=False), 0)
        np.testing.assert_allclose(result.trajectory.risk_expected_sd**2, variance)
        self.assertEqual((result.particles.shape, result.summary["steps"], result.sweep), ((100, 4), 200, None))
        drawn = result.figure("risk").query("series == 'SGD'")
        self.assertEqual(list(drawn.y), list(result.trajectory.risk))
        page = Path("a folder/report.html").read_text(encoding="utf-8")
        self.assertIn(html.escape(page), meanfield.load("a folder")._repr_html_() or "")

    def test_predictions_and_draws(self) -> None:
        result, x = run(SMALL), self.random.normal(size=(5, 2))
        np.testing.assert_allclose(result.predict(x), predict(result.particles, x), atol=1e-6)
        with self.assertRaisesRegex(meanfield.InputError, "a row for each point"):
            result.predict(x[:, 0])
        np.testing.assert_allclose(result.predict(x, of="limit"), predict(result.sample(100_000), x), atol=0.01)
        np.testing.assert_allclose(result.predict(x, time=0, of="limit"), 0, atol=1e-3)

    def test_a_plan_is_a_dict_for_set(self) -> None:
        result = run(SMALL)
        settings = result.plan(0.1, of="function_distance")
        self.assertEqual(list(settings)[-2:], ["network.particles", "sgd.epsilon"])
        self.assertLess(run(SMALL, set=settings).trajectory.function_distance.max(), 0.1)
        with self.assertRaisesRegex(meanfield.InputError, "below the limit's own error"):
            result.plan(1e-15)

    def test_arrays_serve_as_data_and_start(self) -> None:
        x, y, start = self.random.normal(size=(30, 2)), self.random.normal(size=30), self.random.normal(size=(20, 4))
        frame = pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "y": y})
        frame.to_csv("relative.csv", index=False)
        for data in [(x, y), (frame[["u", "v"]], y), frame, pd.DataFrame(frame.to_numpy()), "relative.csv"]:
            result = run({**SMALL, "data": {"kind": "file", "path": data}, "init": {"file": start}})
            self.assertAlmostEqual(result.trajectory.risk[0], np.mean((y - predict(start, x)) ** 2), places=5)
            np.testing.assert_allclose(result.predict(x), predict(result.particles, x), atol=1e-6)
            with self.assertRaisesRegex(meanfield.InputError, "no row names the 4 columns"):
                result.predict(start)

    def test_the_stored_experiment_repeats_a_run_on_arrays(self) -> None:
        first = run(SMALL, out="first", set={"init.file": self.random.normal(size=(20, 4))})
        np.testing.assert_array_equal(run("first/experiment.toml").particles, first.particles)

    def test_a_sweep_and_a_limit_in_one_report(self) -> None:
        sweep = run({**SMALL, "sweep": {"sgd.batch": [1, 2]}}, set={"sweep.seed": range(2), "observe.particles": True})
        single, x = run(SMALL, set={"sgd.batch": 2, "seed": 1}), [[0.5, -1]]
        np.testing.assert_allclose(sweep.predict(x, where={"sgd.batch": 2, "seed": 1}), single.predict(x), atol=1e-6)
        self.assertEqual((len(sweep.sweep), sweep.rates["runs"]["finished"]), (4 * 3, 4))
        text = meanfield.example("quadratic")
        alone: Any = meanfield.limit(text, "alone", {"sgd.time": 0.1, "limit.tolerance": 1e-3}, quiet=True)
        drawn = meanfield.report(sweep, alone, out="both").figure("risk")
        self.assertLessEqual(set(alone.limit.risk), set(drawn.y))

    def test_errors_carry_the_message(self) -> None:
        with self.assertRaisesRegex(meanfield.InputError, "^network.partcles: .* did you mean network.particles"):
            run({**SMALL, "network": {"partcles": 5}})
        with self.assertRaisesRegex(meanfield.InputError, "^data.path: x has 3 rows, but y has 2"):
            run({**SMALL, "data": {"kind": "file", "path": (np.ones((3, 2)), np.ones(2))}})
        with self.assertRaisesRegex(meanfield.InputError, "sgd.time: an experiment cannot hold None"):
            run(SMALL, set={"sgd.time": None})
        with self.assertRaisesRegex(meanfield.InputError, "not a result folder"):
            meanfield.load(".")
        unstable = {"network.activation": "relu", "sgd.epsilon": 100, "sgd.steps": 100}
        with self.assertRaisesRegex(meanfield.Error, "diverged") as caught:
            run(SMALL, set=unstable)
        self.assertNotIsInstance(caught.exception, meanfield.InputError)

    def test_any_bad_argument_raises_an_input_error(self) -> None:
        result, x = run(QUICK), [[1, 2]]
        Path("file").touch()
        tables = [[[1, 2], [3]], [["a", "b"]], [[1j, 2]], {"u": [1]}, None, np.ones((0, 2)), pd.DataFrame(), object()]
        calls: list[tuple[Any, ...]] = [
            (run, 5), (run, None), (run, "\0"), (run, "\ud800\n"), (run, {1: {2: 3}}), (run, QUICK, 5),
            (run, QUICK, "\0"), (run, QUICK, b"out"), (run, QUICK, None, 5), (run, QUICK, None, {5: 5}),
            (run, QUICK, None, ["seed=1"]), (run, QUICK, "file/out", {"init.file": np.ones((20, 4))}),
            (meanfield.load, None), (meanfield.load, "\0"), (meanfield.example, 5), (result.figure, "none"),
            (lambda: meanfield.report(5, out="report"),), (result.sample, "many"), (result.sample, 1, None, 5),
            (result.predict, x, "late"), (result.predict, x, None, []), (result.predict, x, None, None, "seed=1"),
            (result.predict, x, None, np.ones(2)),
            *((result.predict, table) for table in tables),
            *((run, QUICK, None, {"init.file": table}) for table in tables),
            *((run, {**QUICK, "data": {"kind": "file", "path": (table, [1])}}) for table in tables),
        ]
        for number, (function, *arguments) in enumerate(calls):
            with self.subTest(number), self.assertRaises(meanfield.InputError):
                function(*arguments)

    def test_computed_values_are_taken_as_meant(self) -> None:
        sweep = {"network.particles": np.geomspace(8, 128, 5), "init.mirror": [True, False], "sgd.decay": [3 * 0.1]}
        result = run({**QUICK, "sweep": sweep}, set={"observe.particles": True})
        self.assertEqual(sorted(set(result.sweep["network.particles"])), [8, 16, 32, 64, 128])
        where = {"network.particles": 32, "init.mirror": True, "sgd.decay": 0.3}
        np.testing.assert_allclose(result.predict([[1, 2]], where=where), run(QUICK, set=where).predict([[1, 2]]), 1e-4)

    def test_a_tilde_is_the_home_folder(self) -> None:
        home = os.path.abspath("home")
        with mock.patch.dict(os.environ, HOME=home, USERPROFILE=home):
            run(QUICK, out="~/r")
            run("~/r/experiment.toml", out=Path("~/s"), set={"init.file": "~/r/particles.npy"})
            meanfield.report(meanfield.load("~/r"), "~/s", out="~/both")
        self.assertEqual((os.listdir(), sorted(os.listdir(home))), (["home"], ["both", "r", "s"]))

    def test_a_missing_program_is_explained(self) -> None:
        with mock.patch("shutil.which", return_value=None), self.assertRaisesRegex(meanfield.Error, "go install"):
            meanfield.example("quadratic")

    def test_the_tutorial_runs(self) -> None:
        names: dict[str, Any] = {}
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            for code in re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL):
                exec(code, names)
        self.assertIn("for 3 classes", printed.getvalue())
        result = names["result"]
        self.assertEqual(result.classes[result.predict([[1, -1]]).argmax()], "east")

    @unittest.skipUnless(os.name == "posix", "sends a signal to a process group")
    def test_progress_shows_and_ctrl_c_leaves_a_checkpoint(self) -> None:
        Path("e.toml").write_text(meanfield.example("quadratic"), encoding="utf-8")
        script = (
            "import meanfield, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
            "meanfield.run('e.toml', 'long', {'sgd.time': 1e5, 'observe.limit': False}, threads=1)"
        )
        with subprocess.Popen(
            [sys.executable, "-c", script], stderr=subprocess.PIPE, text=True, start_new_session=True,
        ) as python:
            assert python.stderr
            progress = next(line for line in python.stderr if "%" in line)
            os.killpg(python.pid, signal.SIGINT)  # as a terminal does
            self.assertIn("KeyboardInterrupt: interrupted; the same command resumes", python.stderr.read(), progress)
        self.assertTrue(list(Path("long/state").glob("*checkpoint*")), os.listdir("long/state"))
