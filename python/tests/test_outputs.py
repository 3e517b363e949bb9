"""Several targets and classes go in as arrays, and come out as rows × k."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from support import QUICK, InFolder, predict, run

import meanfield


def fit(table: Any, out: Any = None, set: Any = None, **data: Any) -> Any:
    settings = {"network.train": ["a", "b", "w"], **(set or {})}
    return run({**QUICK, "data": {"kind": "file", "path": table, **data}}, out, settings)


ENTROPY = {"network.loss": "cross-entropy"}


class OutputsTest(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.x, self.y = self.random.normal(size=(12, 2)), self.random.normal(size=(12, 3))
        self.labels = np.arange(12) % 3

    def test_targets_go_by_name_or_else_by_position(self) -> None:
        named = pd.DataFrame(self.y, columns=["u", "x1", "w"])
        first = fit((self.x, self.y))
        expected = predict(first.particles, self.x)
        np.testing.assert_allclose(first.predict(self.x), expected, atol=1e-6)
        for y, test in [(named, named.iloc[:, ::-1]), (named, self.y), (self.y, pd.DataFrame(self.y))]:
            result = fit((self.x, y), test=(self.x, test))
            np.testing.assert_array_equal(result.particles, first.particles)
            risk = np.mean(np.sum((expected - self.y) ** 2, axis=1))
            self.assertAlmostEqual(result.trajectory.test_risk.iloc[-1], risk, 5)
        self.assertIsNone(first.classes)
        with self.assertRaisesRegex(meanfield.InputError, "y has 2 columns, but the training table has 3"):
            fit((self.x, self.y), test=(self.x, self.x))
        with self.assertRaisesRegex(meanfield.InputError, "classes must stand in one column"):
            fit((self.x, self.y), set=ENTROPY)

    def test_classes_are_numbers_or_text(self) -> None:
        first = fit((self.x, self.labels), set=ENTROPY)
        for classes in [[-1, 9, 10], [0.1, 0.1 + 0.2, 2], ["-1", "09", "10"], ["=1+1", "None", 'é, "q"']]:
            result = fit((self.x, pd.Categorical.from_codes(self.labels, classes)), set=ENTROPY)
            np.testing.assert_array_equal(result.particles, first.particles)
            self.assertEqual(result.classes.tolist(), classes)
            np.testing.assert_allclose(result.predict(self.x), predict(first.particles, self.x), atol=1e-6)
        one_hot = fit((self.x, np.eye(3)[self.labels]))
        np.testing.assert_array_equal(fit((self.x, self.labels), classes=True).particles, one_hot.particles)

    def test_images_keep_their_type_on_the_disk(self) -> None:
        images = self.random.integers(256, size=(12, 500), dtype=np.uint8)
        expected = fit((images.astype(float), self.labels), set=ENTROPY, standardize=True)
        for x in [images, images.astype(np.float32)]:
            result = fit((x, self.labels), x.dtype.name, ENTROPY, standardize=True)
            np.testing.assert_array_equal(result.particles, expected.particles)
            np.testing.assert_array_equal(result.predict(x), expected.predict(images.astype(float)))
            self.assertLess(next(Path(f"{x.dtype.name}-inputs").iterdir()).stat().st_size, 1.1 * x.nbytes)
