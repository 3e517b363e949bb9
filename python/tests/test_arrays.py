"""Arrays and data frames reach the program as they were meant."""

import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from support import QUICK, InFolder, predict, run

import meanfield


def fit(table: Any, out: Any = None, loss: str = "square", **data: Any) -> Any:
    return run({**QUICK, "data": {"kind": "file", "path": table, **data}}, out, {"network.loss": loss})


class ArraysTest(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.x, self.y = self.random.normal(size=(12, 2)), self.random.normal(size=12)

    def test_columns_go_by_name_whatever_they_are_called(self) -> None:
        plain = fit((self.x, self.y))
        expected = predict(plain.particles, self.x)
        for names in [[0, 1], [1, 0], [400.5, 450.5], [True, False], ["y", "x"], ["x2", "x1"], ["größe", "l'\"日\"\\"]]:
            with self.subTest(names):
                frame = pd.DataFrame(self.x, columns=names)
                result = fit((frame, self.y), test=(frame.iloc[:, ::-1], self.y))
                np.testing.assert_array_equal(result.particles, plain.particles)
                self.assertAlmostEqual(result.trajectory.test_risk.iloc[-1], np.mean((expected - self.y) ** 2), 5)
                for points in [frame.iloc[:, ::-1], self.x]:
                    np.testing.assert_allclose(result.predict(points), expected, atol=1e-6)
        np.testing.assert_allclose(plain.predict(pd.DataFrame(self.x)), expected, atol=1e-6)
        with self.assertRaises(meanfield.InputError):
            plain.predict(pd.DataFrame(self.x)[[1, 0]])

    def test_a_test_pair_suits_a_table_whose_target_comes_first(self) -> None:
        frame = pd.DataFrame({"price": self.y, "u": self.x[:, 0], "v": self.x[:, 1]})
        result = fit(frame, target="price", test=(self.x, self.y))
        risk = np.mean((predict(result.particles, self.x) - self.y) ** 2)
        self.assertAlmostEqual(result.trajectory.test_risk.iloc[-1], risk, 5)

    def test_a_data_frame_gives_the_same_run_as_its_csv_file(self) -> None:
        count = np.arange(12)
        frame = pd.DataFrame({
            "single": self.x[:, 0].astype(np.float32), "half": self.x[:, 1].astype(np.float16), "flag": count > 4,
            "byte": count.astype(np.uint8), "nullable": pd.array(count, "Int64"), "digits": count.astype(str),
            "maybe": pd.array(count > 7, "boolean"), "level": pd.Categorical(count % 3 * 2.5),
            "boxed": self.y.astype(object),
            "y": pd.Categorical(np.where(self.y > 0, "sí", "no")),
        })
        features = list(frame.columns[:-1])
        frame = frame.assign(note=["long " * 1000, None, [1]] * 4, day=pd.Timestamp("2020-01-01"), gap=np.nan)
        frame.to_csv("frame.csv", index=False)
        results = [fit(table, loss="logistic", features=features) for table in [frame, "frame.csv"]]
        np.testing.assert_array_equal(results[0].particles, results[1].particles)

    def test_short_floats_in_arrays_count_exactly(self) -> None:
        x, y = self.x.astype(np.float32), self.y.astype(np.float32)
        whole = np.column_stack([x, y])
        first = fit(whole.astype(np.float64), out="same").particles
        for table in [whole, (x, y), pd.DataFrame(whole), (pd.DataFrame(x), y), (x, pd.Series(y))]:
            np.testing.assert_array_equal(fit(table, out="same").particles, first)  # other values would be refused

    def test_classes_may_be_text(self) -> None:
        numbers = fit((self.x, self.y > 0), loss="logistic")
        texts = fit((self.x, np.where(self.y > 0, "yes", "no")), loss="logistic")
        np.testing.assert_array_equal(texts.particles, numbers.particles)

    def test_a_missing_value_is_refused_by_its_row(self) -> None:
        frame = pd.DataFrame(self.x, columns=["p", "q"])
        result, holed = fit((frame, self.y)), frame.drop(index=3).reindex(frame.index)
        masked = np.ma.masked_array(self.x, holed.isna())
        for x in [holed, holed.astype("Float64"), holed.astype(object), holed.astype("category"), masked]:
            with self.assertRaisesRegex(meanfield.InputError, r"^x: .*(row 3 |\[3, 0\])"):
                result.predict(x)
            with self.assertRaisesRegex(meanfield.InputError, "row 3 .* missing"):
                fit((x, self.y))
        for y in [masked[:, 0], masked[:, 0].astype(int), masked[:, 0] > 0, masked[:, 0].astype(str)]:
            with self.assertRaisesRegex(meanfield.InputError, "row 3 .* missing"):
                fit((self.x, y))
        with self.assertRaisesRegex(meanfield.InputError, r"\[0, 0\]"):
            run(QUICK, set={"init.file": np.ma.masked_equal(np.arange(80).reshape(20, 4), 0)})

    def test_a_pair_has_its_own_target(self) -> None:
        with self.assertRaisesRegex(meanfield.InputError, "its own target"):
            fit((self.x, self.y), target="x1")

    def test_ten_thousand_columns(self) -> None:
        frame = pd.DataFrame(self.random.normal(size=(3, 10_000)) / 100).add_prefix("wavelength in µm ")
        result = fit((frame, self.y[:3]))
        expected = predict(result.particles, frame.to_numpy())
        np.testing.assert_allclose(result.predict(frame.iloc[:, ::-1]), expected, atol=1e-5)

    def test_a_large_table_is_not_copied(self) -> None:
        x = np.zeros((100_000, 100))
        for table in [x, np.asfortranarray(x), (x, x[:, 0]), (x[:, 1:], x[:, 0]), pd.DataFrame(x, copy=False)]:
            tracemalloc.start()
            with self.assertRaisesRegex(meanfield.InputError, "data.unknown"):
                fit(table, unknown=1)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, x.nbytes / 2)

    def test_the_layout_of_an_array_does_not_matter(self) -> None:
        by_rows = np.column_stack([self.x, self.y])
        by_columns, expected = np.asfortranarray(by_rows), fit(by_rows).particles
        for table in [by_columns, (by_columns[:, :-1], by_columns[:, -1]), (by_rows[:, :-1], by_rows[:, -1])]:
            np.testing.assert_array_equal(fit(table).particles, expected)

    def test_numpy_reads_the_saved_table(self) -> None:
        fit((pd.DataFrame(self.x, columns=["日", "y"]), self.y), out="kept")
        saved = np.load(next(Path("kept-inputs").iterdir()))
        np.testing.assert_array_equal([saved["日"], saved["y"], saved["target"]], [*self.x.T, self.y])
