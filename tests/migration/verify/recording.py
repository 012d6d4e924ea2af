"""Run the printed recorder on a program, in a process that has TensorFlow loaded already."""

from tf_optzoo_migration.verify.recorder import recordings
from tf_optzoo_migration.verify.script import recorder_script

from ..running import LEGACY, run_program

VERIFIED = LEGACY / "verified"
FED = """
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
w, x = tf.Variable(1.0), tf.placeholder(tf.float32, [None], name="x")
step = tf.train.GradientDescentOptimizer({}).minimize(tf.reduce_sum(w * w * x))
with tf.Session() as session:
    session.run(w.initializer)
    for _ in range(3):
        session.run(step, {{x: {}}})
"""


def record(program, output, *options):
    folder = output.with_suffix(".program")
    folder.mkdir()
    (folder / "main.py").write_text(recorder_script())
    (folder / "train.py").write_text(program)
    printed = run_program(folder, output, *options, "--", "train.py")
    assert output.exists(), printed
    return recordings.load(output)


def record_each(folder, programs):
    """Record ``{name: source}``. The one called old comes first, and the others start from it."""
    start = ("--start", folder / "old.npz")
    return [
        record(program, folder / f"{name}.npz", *(() if name == "old" else start))
        for name, program in programs.items()
    ]
