"""The dataset of exposure pairs in `examples/low_light.py`."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def pairs(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    dataset = importlib.import_module("low_light").ExposurePairs

    def read(path):
        return np.array([0.001, 0.02] if path.parent.name == "short" else [0.5, 0.6])

    def make(names, **options):
        for name in names:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        return dataset(tmp_path, read, **options)

    return make


def test_amplification_is_the_ratio_up_to_300_and_the_input_is_capped(pairs):
    shorts = [f"short/00001_00_{seconds}s.ARW" for seconds in (0.01, 0.04, 0.1)]
    dataset = pairs([*shorts, "long/00001_00_10s.ARW", "short/.DS_Store"], batch_size=2)
    inputs, targets = (np.concatenate(x) for x in zip(dataset[0], dataset[1], strict=True))
    assert len(dataset) == 2
    assert_allclose(inputs, [[0.3, 1], [0.25, 1], [0.1, 1]], rtol=1e-6)
    assert_allclose(targets, [[0.5, 0.6]] * 3, rtol=1e-6)


def test_the_transform_comes_before_the_cap(pairs):
    names = ["short/1_00_0.1s.ARW", "long/1_00_10s.ARW"]
    inputs, targets = pairs(names, transform=lambda short, long: (short / 4, long * 2))[0]
    assert_allclose([inputs[0], targets[0]], [[0.025, 0.5], [1, 1.2]], rtol=1e-6)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "no images"),
        (["short/photo.ARW"], "photo.ARW is not named like"),
        (["short/1_00_0s.ARW"], "above 0"),
        (["short/1_00_0.1s.ARW", "long/2_00_10s.ARW"], "no long exposure"),
        (["long/1_00_10s.ARW", "long/1_00_30s.ARW"], "one scene"),
    ],
)
def test_a_bad_folder_is_explained(pairs, names, message):
    with pytest.raises(ValueError, match=message):
        pairs(names)
