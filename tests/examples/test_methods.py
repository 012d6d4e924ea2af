"""Each example, run briefly as a user would, with the figure that shows it worked."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path):
    """Run an example. Return the numbers of each printed line, by the text before its colon."""

    def run(name, picture=True):
        command = [sys.executable, EXAMPLES / f"{name}.py", "--quick", "--output", tmp_path / "out"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        if picture:
            with Image.open(tmp_path / "out" / f"{name}.png") as image:
                assert np.std(image.convert("L")) > 10
        lines = (line.strip().partition(":") for line in result.stdout.splitlines())
        return {key: [float(x) for x in re.findall(r"\d[\d.e-]*", rest)] for key, _, rest in lines}

    return run


def test_fine_tuning(run):
    figures = run("fine_tuning", picture=False)
    assert figures["fine-tuned on 5 to 9"][0] > 90
    assert figures["largest change in the stem"] == [0]
    assert figures["largest change in the body"][0] > 0.01
    assert figures["AdamL21 on 5 to 9"][0] > 80
    assert 10 < figures["units switched off"][0] < 64


def test_distillation(run):
    figures = run("distillation", picture=False)
    for name in ("teacher", "alone", "logit matching", "noisy teacher", "sigmoid"):
        assert figures[name][0] > 85


def test_magnitude_pruning(run):
    figures = run("magnitude_pruning")
    gradual, at_once = figures["sparsity 90%"]
    assert gradual > max(90, at_once + 10)
    assert figures["zeros by layer"] == [90, 90, 50]


def test_reinforcement_learning(run):
    figures = run("reinforcement_learning")
    before, after = figures["Q-learning, lakes crossed"]
    assert after > before + 20
    before, after = figures["policy gradient with ByMagnitude, steps"]
    assert after > 3 * before


def test_detection(run):
    figures = run("detection")
    assert figures["mean IoU"][0] > 0.4 > 2 * figures["IoU of the average box"][0]


def test_input_optimization(run, tmp_path):
    figures = run("input_optimization")
    classifier, judge, distance = figures["all four terms"]
    assert classifier == 10
    assert judge >= 8
    assert distance < figures["classifier term alone"][2] / 2
    history = tmp_path / "out/input_optimization/all_four_terms/history.csv"
    assert len(history.read_text().splitlines()) == 102


def test_low_light(run):
    figures = run("low_light")
    before, after = (
        figures[f"PSNR on simulated pairs, {name}"][0] for name in ("amplified input", "network")
    )
    assert after > before + 3
