"""Two runs of one program draw the same numbers."""

import subprocess
import sys

import pytest
from tf_optzoo_migration.verify.comparison import compare

from ...running import environment
from ..recording import FED, record_each

DRAWS = """
import os, pickle, random, time, numpy as np
from seeding import seed
words = set("some words that each hash seed orders otherwise".split())
print(list(words), list(words | {"more"}), isinstance({1}, set), pickle.dumps(words))
print(np.random.default_rng().random(), seed(), np.random.permutation(5))
print(os.listdir() == sorted(os.listdir()), flush=True)
random.seed(time.time())
print(random.random(), random.Random().choice(range(999)), flush=True)
if os.fork() == 0:
    print(random.random(), flush=True)
    os._exit(0)
os.wait()
print(os.path.basename(os.getcwd()), (np.arange(40) % 2).argsort()[:6].tolist())
"""


def test_a_program_draws_and_orders_alike_in_every_run(tmp_path, recorder):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").write_text(DRAWS)
    (tmp_path / "src/seeding.py").write_text("import os\ndef seed(): return os.urandom(8)\n")
    command = [sys.executable, recorder, "a.npz", "--directory", "src", "--", "a.py"]
    first, second = (
        subprocess.run(
            command, cwd=tmp_path, env=environment(PYTHONHASHSEED=n), capture_output=True, text=True
        ).stdout
        for n in "12"
    )
    assert first == second
    assert " True " in first
    # The order of the ties is that of NumPy 1.18.
    assert first.splitlines()[-1] == "src [0, 22, 28, 20, 38, 18]"


@pytest.mark.slow
def test_a_fused_shuffle_is_switched_off_and_noted(tmp_path):
    fused = ".apply(tf.data.experimental.shuffle_and_repeat(50))"
    first = "tf.data.make_one_shot_iterator(tf.data.Dataset.range(50){}.batch(2)).get_next()"
    cases = {"old": "", "fused": fused, "other": ".skip(1)"}
    fed = {n: FED.format(0.001, f"session.run({first.format(c)})") for n, c in cases.items()}
    old, shuffled, other = record_each(tmp_path, fed)
    assert compare(old, shuffled, 1e-3).lines[0] == "Different in shuffling:"
    assert compare(old, other, 1e-3).lines[0] == "Different in update 1:"


@pytest.mark.slow
def test_a_draw_under_autograph_is_the_program_s_own(tmp_path):
    draw = "import random\ndef drawn(_=0): return [float(random.randint(1, 999))]\n"
    mapped = (
        "tf.data.make_one_shot_iterator(tf.data.Dataset.range(1).repeat().map(drawn)).get_next()"
    )
    program = draw + "random.random()\n" + FED.replace("with tf", "row = {}\nwith tf")
    cases = {"old": "tf.constant(drawn())", "mapped": f"tf.stack({mapped})"}
    fed = {n: program.format(1e-4, row, "session.run(row)") for n, row in cases.items()}
    assert compare(*record_each(tmp_path, fed), 1e-3).is_same
