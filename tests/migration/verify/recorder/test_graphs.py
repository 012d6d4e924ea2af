"""Recording the runs of a session."""

import shutil
import subprocess
import sys

import pytest
from tf_optzoo_migration.verify.comparison import compare
from tf_optzoo_migration.verify.recorder import recordings

from ...running import environment, last_value, run_programs
from ..recording import record_each

QUEUED = """
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
with tf.Graph().as_default(), tf.Session() as session:
    session.run(tf.Variable({0}, name="w").initializer)
    tf.train.Saver().save(session, "./start")
queue, w = tf.FIFOQueue(4, tf.float32, [[]]), tf.get_variable("w", [])
tf.train.init_from_checkpoint("./start", {{"w": "w"}})
drawn = tf.random.uniform_candidate_sampler([[0]], 1, 9, False, 1000)[0]
offset = tf.placeholder(tf.float32, [])
loss = (w * queue.dequeue() + offset) ** 2 * {1} + tf.cast(tf.reduce_sum(drawn), tf.float32)
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
session = tf.Session()
session.run([w.initializer, queue.enqueue_many([tf.to_float({2})])])
first = session.run(queue.dequeue())
for _ in range(3):
    session.run(step, {{offset: first}})
"""
AVERAGED = """
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
w, mean = tf.Variable(1.0), tf.Variable(0.0, trainable=False, name="moving_mean")
x = tf.placeholder_with_default(1.0, [])
average = mean.assign({} * mean + x)
step = tf.train.GradientDescentOptimizer(0.1).minimize(w * w)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        session.run([step, average])
        session.run(average, {{x: {}}})
"""
COUNTED = """
import types, tensorflow.compat.v1 as tf
from tf_optzoo_migration.verify.recorder.graphs import GraphWatcher
tf.disable_v2_behavior()
step = tf.Variable(4, name="global_step", use_resource={})
rate, session = tf.cast(step, tf.float32), tf.Session()
session.run(step.initializer)
watcher = types.SimpleNamespace(read=lambda _, variables: zip(variables, session.run(variables)))
feeds = GraphWatcher.without_races(watcher, session, None)
session.run(step.assign_add(1))
print(session.run(rate, feeds))
"""
LEAKY = """
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x = tf.placeholder(tf.float32, [2])
loss = (tf.get_variable("w", initializer=1.0) * tf.reduce_sum(tf.maximum(x, 0.25 * x))) ** 2
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(step, {x: [-4.0, 3.0]})
"""
HANDED_ON = """
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x, w = tf.placeholder(tf.float32, []), tf.get_variable("w", initializer=1.0)
(gradient,) = tf.gradients((w * x) ** 2, w)
step = tf.train.GradientDescentOptimizer({}).apply_gradients([(gradient, w)])
summary = tf.summary.scalar("size", {})
with tf.Session() as session:
    session.run(w.initializer)
    session.run([step, summary], {{gradient: 2.0}})
"""
WORKER = """
import multiprocessing, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
def train(steps):
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.Variable(1.0) ** 2)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    for _ in range(steps):
        session.run(step)
    print("made", steps, flush=True)
worker = multiprocessing.get_context("fork").Process(target=train, args=[5])
worker.start()
worker.join()
train(1)
"""


@pytest.mark.slow
def test_a_queue_s_batches_and_a_checkpoint_s_weights_are_replayed(tmp_path):
    cases = {"old": (1.0, 1, [1, 1, 2, 3]), "raced": (1.0, 1, [1, 3, 2, 1])}
    cases |= {"wrong": (1.0, 2, [1, 1, 2, 3]), "moved": (7.0, 1, [1, 1, 2, 3])}
    old, raced, wrong, moved = record_each(
        tmp_path, {n: QUEUED.format(*case) for n, case in cases.items()}
    )
    verdict = compare(old, raced, 1e-3)
    assert verdict.is_same
    assert "in another order" in verdict.lines[0]
    assert compare(old, wrong, 1e-3).lines[0] == "Different in update 1:"
    assert compare(old, moved, 1e-3).lines[0] == "Different in the starting weights:"


@pytest.mark.slow
def test_a_statistic_is_compared_as_the_update_left_it(tmp_path):
    cases = {"old": (0.9, 1.0), "drifted": (0.9, 1.1), "wrong": (0.5, 1.0)}
    old, drifted, wrong = record_each(
        tmp_path, {n: AVERAGED.format(*case) for n, case in cases.items()}
    )
    assert compare(old | {"results": []}, drifted | {"results": []}, 1e-3).is_same
    assert "moving_mean after the update" in compare(old, wrong, 1e-3).lines[1]


@pytest.mark.slow
def test_a_schedule_reads_the_count_of_steps_from_before_the_update():
    outputs = run_programs({kind: COUNTED.format(kind) for kind in (False, True)})
    assert [last_value(output) for output in outputs.values()] == [4, 4]


@pytest.mark.slow
def test_a_recorder_beside_the_program_reads_what_onednn_would_fuse(tmp_path, recorder):
    (tmp_path / "a.py").write_text(LEAKY)
    shutil.copy(recorder, tmp_path / "record.py")
    command = [sys.executable, "record.py", "a.npz", "--", "a.py"]
    settings = environment() | {"TF_ENABLE_ONEDNN_OPTS": "1"}
    subprocess.run(command, cwd=tmp_path, env=settings, check=True)
    (update,) = recordings.load(tmp_path / "a.npz")["updates"]
    assert update["losses"][0]["value"] == 4.0
    assert [-1.0, 0.75] in [step["value"].tolist() for step in update["steps"]]


@pytest.mark.slow
def test_a_fed_gradient_is_an_update_and_a_summarized_one_is_not(tmp_path):
    cases = {"old": (0.1, 0), "summarized": (0.1, "tf.gradients(w**3, w)[0]"), "wrong": (0.2, 0)}
    old, summarized, wrong = record_each(
        tmp_path, {n: HANDED_ON.format(*case) for n, case in cases.items()}
    )
    assert compare(old, summarized, 1e-3).is_same
    assert "w after the update" in compare(old, wrong, 1e-3).lines[1]


@pytest.mark.slow
def test_a_forked_worker_is_not_stopped(tmp_path, recorder):
    (tmp_path / "a.py").write_text(WORKER)
    command = [sys.executable, recorder, "a.npz", "--", "a.py"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "made 5\nmade 1\n"
    assert len(recordings.load(tmp_path / "a.npz")["updates"]) == 1
