"""What differs between two runs of one program, and must not count against its port."""

import copy
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from tf_optzoo_migration.cli import main
from tf_optzoo_migration.command import recorder
from tf_optzoo_migration.command.comparison import compare

from .running import LEGACY, environment, last_value, run_programs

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
session.run([w.initializer, queue.enqueue_many([[{0}, {0}, 2.0, 3.0]])])
first = session.run(queue.dequeue())
for _ in range(3):
    session.run(step, {{offset: first}})
"""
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
EAGER = """
import tensorflow as tf
w = tf.Variable([{}, 2.0], name="w")
mean = tf.Variable([0.0, 0.0], trainable=False, name="moving_mean")
for _ in range(4):
    with tf.GradientTape() as tape:
        mean.assign(w)
        loss = tf.reduce_sum(w * w)
    w.assign_sub({} * tape.gradient(loss, w))
"""


def test_a_program_draws_and_orders_alike_in_every_run(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").write_text(DRAWS)
    (tmp_path / "src/seeding.py").write_text("import os\ndef seed(): return os.urandom(8)\n")
    command = [sys.executable, recorder.__file__, "a.npz", "--directory", "src", "--", "a.py"]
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


def test_the_modules_of_a_python_2_program_iterate_their_dictionaries_in_order(tmp_path):
    (tmp_path / "words.py").write_text(
        "import collections\nd = dict(b=1, a=2)\n"
        "shown = [*d.values()], list(d), [k for k in collections.OrderedDict(d)], max(*d)\n"
    )
    (tmp_path / "a.py").write_text("import words\nprint(words.shown)\n")
    printed = {}
    for name in ("dict_order", "estimator"):
        start = ["--start", LEGACY / f"verified/{name}.npz"]
        command = [sys.executable, recorder.__file__, "a.npz", *start, "--", "a.py"]
        printed[name] = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert printed["dict_order"] == "([2, 1], ['a', 'b'], ['b', 'a'], 'b')\n"
    assert printed["estimator"] == "([1, 2], ['b', 'a'], ['b', 'a'], 'b')\n"


@pytest.mark.parametrize("folder", ["missing", "..", "/"])
def test_the_directory_must_lie_in_the_tree(tmp_path, capsys, folder):
    recording = LEGACY / "verified/session.npz"
    with pytest.raises(SystemExit):
        main(["verify", str(recording), str(tmp_path), "--directory", folder, "--", "a.py"])
    assert "must be a folder within" in capsys.readouterr().err


def test_layers_that_are_numbered_from_another_start_are_paired_in_order():
    old, new = (
        [recorder.entry(f"{layer}/bias", [0.0], "", trained=True) for layer in layers]
        for layers in (("dense_1", "dense_2"), ("dense", "dense_1"))
    )
    pairs = recorder.paired(old, new)[0]
    assert [(a["name"], b["name"]) for a, b in pairs] == [
        ("dense_1/bias", "dense/bias"),
        ("dense_2/bias", "dense_1/bias"),
    ]


def with_scaled_gradient(recording, factor):
    changed = copy.deepcopy(recording)
    for gradient in changed["updates"][0]["gradients"]:
        gradient["value"] = gradient["value"] * np.float32(factor)
    return changed


def test_a_gradient_is_excused_only_by_as_much_as_a_nudge_moves_it():
    old = recorder.load(LEGACY / "verified/session.npz")
    near, far = with_scaled_gradient(old, 1.01), with_scaled_gradient(old, 1.2)
    assert compare(old, near, 1e-3).may_be_rounding
    assert not compare(old, near, 1e-3, [near]).is_same
    excused = compare(old, near, 1e-3, [with_scaled_gradient(old, 1.02)])
    assert excused.is_same
    assert "differ by 0.01" in excused.lines[0]
    assert not compare(old, far, 1e-3, [with_scaled_gradient(old, 2)]).is_same


def test_far_gradients_stay_different_with_a_note_if_a_nudge_moves_them_as_far():
    old = recorder.load(LEGACY / "verified/session.npz")
    far = with_scaled_gradient(old, 1.2)
    assert compare(old, far, 1e-3).may_be_chaotic
    assert not compare(old, with_scaled_gradient(old, 2), 1e-3).may_be_chaotic
    steady, shaken = (compare(old, far, 1e-3, [with_scaled_gradient(old, f)]) for f in (1.21, 1.5))
    assert "may be rounding" not in steady.lines[-1]
    assert "differs by 20%, but the port's own moves by 25%" in shaken.lines[-1]
    assert not shaken.is_same


def test_large_arrays_stay_on_the_disk_and_keep_their_values(tmp_path, monkeypatch):
    values = np.arange(2.0**18).reshape(512, 512)
    given = {"rows": values, "columns": values.T, "small": values[:2]}
    made = recorder.Recording(tmp_path / "a.npz", 1, None, 0, False)
    tracemalloc.start()
    for shift in (0, 0, 1):
        entries = [recorder.entry(name, value + shift, "") for name, value in given.items()]
        made.updates.append({"before": made.spilled(entries)})
    assert tracemalloc.get_traced_memory()[0] < values.nbytes / 4
    monkeypatch.setattr(recorder.os, "_exit", lambda status: None)
    monkeypatch.setattr(recorder.multiprocessing, "active_children", list)
    made.finish(None)
    updates = recorder.load(tmp_path / "a.npz")["updates"]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < values.nbytes / 2
    assert (tmp_path / "a.npz").stat().st_size < 4.1 * values.nbytes
    for update, shift in zip(updates, (0, 0, 1), strict=True):
        for each in update["before"]:
            np.testing.assert_array_equal(each["value"], given[each["name"]] + shift)
    np.savez(tmp_path / "b.npz", columns=values.T)
    np.testing.assert_array_equal(recorder.mapped_members(tmp_path / "b.npz")["columns"], values.T)


def test_an_eager_port_s_statistics_are_compared_at_the_batch_of_the_graph_s():
    old = recorder.load(LEGACY / "verified/estimator.npz")
    eager = copy.deepcopy(old)
    for update in eager["updates"]:
        update["steps"] = []
        for early, late in zip(update["before"], update["after"], strict=True):
            if "moving" in late["name"]:
                early["value"], late["value"] = late["value"], late["value"] * 2
    assert compare(old, eager, 1e-3).is_same
    assert compare(eager, old, 1e-3).is_same
    next(e for e in eager["updates"][0]["before"] if "moving_mean" in e["name"])["value"] *= 3
    assert "moving_mean" in "".join(compare(old, eager, 1e-3).lines)


def recording(folder, name, program):
    given = ["--start", str(folder / "old.npz")] * (name != "old")
    return (
        f"import pathlib, sys\npathlib.Path('a.py').write_text({program!r})\n"
        "from tf_optzoo_migration.command import recorder\n"
        f"sys.argv = {['', str(folder / f'{name}.npz'), *given, '--', 'a.py']}\n"
        "recorder.main()\n"
    )


@pytest.mark.slow
def test_a_queue_s_batches_and_a_checkpoint_s_weights_are_replayed(tmp_path):
    cases = {"old": (1.0, 1), "raced": (7.0, 1), "wrong": (7.0, 2)}
    run_programs({n: recording(tmp_path, n, QUEUED.format(*case)) for n, case in cases.items()})
    old, raced, wrong = (recorder.load(tmp_path / f"{name}.npz") for name in cases)
    verdict = compare(old, raced, 1e-3)
    assert verdict.is_same
    assert "input queue" in verdict.lines[1]
    assert raced["replaced"] == ["w"]
    assert not compare(old, wrong, 1e-3).is_same


@pytest.mark.slow
def test_eager_code_is_given_the_originals_weights_and_keeps_its_own_steps(tmp_path):
    cases = [("old", 1.0, 0.1), ("moved", 5.0, 0.1), ("faster", 1.0, 0.2)]
    run_programs({name: recording(tmp_path, name, EAGER.format(*case)) for name, *case in cases})
    old, moved, faster = (recorder.load(tmp_path / f"{case[0]}.npz") for case in cases)
    assert compare(old, moved, 1e-3).is_same
    assert moved["replaced"] == ["w"]
    assert "w after the update" in compare(old, faster, 1e-3).lines[1]
    assert faster["updates"][2]["after"][1]["value"][0] == old["updates"][2]["after"][1]["value"][0]
    assert faster["updates"][1]["losses"][0]["value"] == old["updates"][1]["losses"][0]["value"]


@pytest.mark.slow
def test_other_inputs_are_told_apart_from_another_model(tmp_path, capsys):
    run_programs({"old": recording(tmp_path, "old", FED.format(0.1, [1.0, 2.0]))})
    (port := tmp_path / "port").mkdir()
    for rate, ending in ((0.1, "So only the code that prepares"), (0.2, "after the update")):
        (port / "a.py").write_text(FED.format(rate, [1.0, 5.0]))
        assert main(["verify", str(tmp_path / "old.npz"), str(port), "--", "a.py"]) == 1
        found, _, rest = capsys.readouterr().out.partition("With the original's inputs")
        assert "the input x:0: a value is 5, and was 2" in found
        assert ending in rest


@pytest.mark.slow
def test_a_fused_shuffle_is_switched_off(tmp_path):
    fused = ".apply(tf.data.experimental.shuffle_and_repeat(50))"
    first = "tf.data.make_one_shot_iterator(tf.data.Dataset.range(50){}.batch(2)).get_next()"
    cases = {"old": "", "fused": fused, "other": ".skip(1)"}
    fed = {n: FED.format(0.001, f"session.run({first.format(c)})") for n, c in cases.items()}
    run_programs({name: recording(tmp_path, name, text) for name, text in fed.items()})
    old, shuffled, other = (recorder.load(tmp_path / f"{name}.npz") for name in cases)
    assert compare(old, shuffled, 1e-3).is_same
    assert not compare(old, other, 1e-3).is_same


@pytest.mark.slow
def test_a_statistic_is_compared_as_the_update_left_it(tmp_path):
    cases = {"old": (0.9, 1.0), "drifted": (0.9, 1.1), "wrong": (0.5, 1.0)}
    run_programs({n: recording(tmp_path, n, AVERAGED.format(*case)) for n, case in cases.items()})
    old, drifted, wrong = (recorder.load(tmp_path / f"{name}.npz") for name in cases)
    assert compare(old, drifted, 1e-3).is_same
    assert "moving_mean after the update" in compare(old, wrong, 1e-3).lines[1]


COUNTED = """
import types, tensorflow.compat.v1 as tf
from tf_optzoo_migration.command.recorder import GraphWatcher
tf.disable_v2_behavior()
step = tf.Variable(4, name="global_step", use_resource={})
rate, session = tf.cast(step, tf.float32), tf.Session()
session.run(step.initializer)
watcher = types.SimpleNamespace(read=lambda _, variables: zip(variables, session.run(variables)))
feeds = GraphWatcher.without_races(watcher, session, None)
session.run(step.assign_add(1))
print(session.run(rate, feeds))
"""


@pytest.mark.slow
def test_a_schedule_reads_the_count_of_steps_from_before_the_update():
    outputs = run_programs({kind: COUNTED.format(kind) for kind in (False, True)})
    assert [last_value(output) for output in outputs.values()] == [4, 4]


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


@pytest.mark.slow
def test_a_recorder_beside_the_program_reads_what_onednn_would_fuse(tmp_path):
    (tmp_path / "a.py").write_text(LEAKY)
    shutil.copy(recorder.__file__, tmp_path / "record.py")
    command = [sys.executable, "record.py", "a.npz", "--", "a.py"]
    settings = environment() | {"TF_ENABLE_ONEDNN_OPTS": "1"}
    subprocess.run(command, cwd=tmp_path, env=settings, check=True)
    (update,) = recorder.load(tmp_path / "a.npz")["updates"]
    assert update["losses"][0]["value"] == 4.0
    assert [-1.0, 0.75] in [step["value"].tolist() for step in update["steps"]]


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


@pytest.mark.slow
def test_a_fed_gradient_is_an_update_and_a_summarized_one_is_not(tmp_path):
    cases = {"old": (0.1, 0), "summarized": (0.1, "tf.gradients(w**3, w)[0]"), "wrong": (0.2, 0)}
    run_programs({n: recording(tmp_path, n, HANDED_ON.format(*case)) for n, case in cases.items()})
    old, summarized, wrong = (recorder.load(tmp_path / f"{name}.npz") for name in cases)
    assert compare(old, summarized, 1e-3).is_same
    assert "w after the update" in compare(old, wrong, 1e-3).lines[1]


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
def test_a_forked_worker_is_not_stopped(tmp_path):
    (tmp_path / "a.py").write_text(WORKER)
    command = [sys.executable, recorder.__file__, "a.npz", "--", "a.py"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "made 5\nmade 1\n"
    assert len(recorder.load(tmp_path / "a.npz")["updates"]) == 1


def test_statistics_keep_their_layer_when_the_layers_are_renumbered():
    old = recorder.load(LEGACY / "verified/session.npz")
    new = copy.deepcopy(old)
    for made, layers in ((old, ("bn_1", "bn_2")), (new, ("bn", "bn_1"))):
        update = made["updates"][0]
        means = [
            [
                recorder.entry(f"{layer}/moving_mean", [step * number], "", trained=False)
                for number, layer in enumerate(layers, 1)
            ]
            for step in (0.0, 1.0)
        ]
        scales = [recorder.entry(f"{n}/gamma", [1.0], "", trained=True) for n in layers]
        update["before"] += scales + means[0]
        update["after"] += scales + means[1]
        update["at_once"] = copy.deepcopy(means[1])
    assert compare(old, new, 1e-3).is_same
    new["updates"][0]["at_once"][1]["value"] *= 2
    assert "bn_1/moving_mean after" in compare(old, new, 1e-3).lines[1]


@pytest.mark.parametrize(
    ("was", "now", "nudged", "is_same"),
    [
        (1e-4, 1e-7, -1e-7, True),
        (1e-4, 1e-7, 1.01e-7, False),  # small, but steady
        (1e-4, 0.0, 0.0, False),  # cut off
        (1e-2, 1e-7, -1e-7, False),
    ],
)
def test_a_gradient_of_rounding_alone_may_have_been_larger(was, now, nudged, is_same):
    def with_first_gradient(share):
        made = recorder.load(LEGACY / "verified/session.npz")
        first, *others = made["updates"][0]["gradients"]
        largest = max(np.abs(each["value"]).max() for each in others)
        first["value"] = np.full_like(first["value"], share * largest)
        return made

    old, new, other = map(with_first_gradient, (was, now, nudged))
    assert compare(old, new, 1e-3, [other]).is_same == is_same


def test_a_set_of_tensors_is_not_sorted():
    class Tensor:
        get_shape = None

        def __lt__(self, other):
            raise ValueError("an operation was added to the graph")

    tensors = {Tensor(), Tensor()}
    assert set(iter(recorder.SortedSet(tensors))) == tensors
    assert len(list(recorder.SortedSet((0, each) for each in tensors))) == 2


def test_what_a_library_draws_as_it_loads_is_taken_back(tmp_path):
    draw = "import random, numpy\nprint(random.random(), numpy.random.rand())\n"
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/library.py").write_text(draw)
    (tmp_path / "own.py").write_text(draw)
    (tmp_path / "a.py").write_text("import library, own\n" + draw)
    command = [sys.executable, recorder.__file__, "a.npz", "--", "a.py"]
    settings = environment(PYTHONPATH="site-packages")
    run = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    library, own, last = run.stdout.splitlines()
    assert library == own != last


@pytest.mark.parametrize(("mean", "is_same"), [(3e-8, True), (1e-4, False)])
def test_a_mean_of_zero_is_measured_against_its_standard_deviation(mean, is_same):
    old, new = (recorder.load(LEGACY / "verified/session.npz") for _ in range(2))
    for made, value in ((old, 7e-7), (new, mean)):
        made["updates"][0]["after"] += [
            recorder.entry("bn/moving_mean", [value], "", trained=False),
            recorder.entry("bn/moving_variance", [4.0], "", trained=False),
        ]
    assert compare(old, new, 1e-3).is_same == is_same
