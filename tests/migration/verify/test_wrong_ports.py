"""`verify` passes right ports and no wrong one, against recordings of the real old libraries."""

from functools import cache

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.cli import main
from tf_optzoo_migration.verify.recorder import recordings

from .record_originals import SETUPS
from .recording import VERIFIED, record

# The program, an edit that makes its port wrong, and the words with which the verdict names it.
IN_THE_FIRST_UPDATES = [
    ("session", "logits=logits, labels=truth", "logits=truth, labels=logits", "errors = tf.nn.si"),
    ("session", "None, 1e-3", "None, 1e-1", "hidden = tf.nn.batch_normalization"),
    ("session", "rate=0.2", "rate=0.8", "hidden = tf.nn.dropout"),
    ("session", "[train, statistics]", "train", "moving_mean after the update"),
    ("session", "AdamOptimizer(0.01)", "AdamOptimizer(0.01, epsilon=1e-3)", "after the update"),
    ("session", "tf.reduce_mean(errors)", "tf.reduce_sum(errors)", "reduce_sum"),
    ("session", "(hidden, mean,", "(hidden, tf.stop_gradient(mean),", "the gradient of"),
    ("session", "randn(8, 4)", "randn(8, 4) / 2", "x = tf.placeholder"),
    ("estimator", "RMSPropOptimizer(0.1)", "RMSPropOptimizer(0.1, 0.99)", "dense/kernel after"),
    ("estimator", "tf.get_collection(tf.GraphKeys.UPDATE_OPS)", "[]", "moving_mean after"),
    ("dict_order", "-pair[1]", "pair[1]", "tf.placeholder"),
    ("keras_graph", '"hard_sigmoid"', '"sigmoid"', "LSTM(3"),
    ("keras_rows", "\n_move_every_row()", "", "update 2:"),
    ("keras_eager", "momentum=0.9", "momentum=0.5", "update 2:"),
    ("keras_eager", "Normalization()", "Normalization(momentum=0.9)", "moving_mean after"),
]
IN_WHAT_IS_REPLAYED = [
    ("whole_run", "stddev=0.3", "stddev=0.33", "first starts with"),
    ("whole_run", 'tf.zeros([12]), name="bias', '0.1 + tf.zeros([12]), name="bias', "bias starts"),
    ("whole_run", "uniform_initializer()", "uniform_initializer(-0.05, 0.05)", "table starts"),
    ("eager_loop", "Dense(16)", "Dense(16, kernel_initializer='random_normal')", "kernel starts"),
    ("queued", "/ 255.0", "/ 127.5", "input queue"),
    ("queued", "/ 255.0", "/ 255.0 - 0.5", "input queue"),
    ("whole_run", "tf.random.normal(", "tf.random.truncated_normal(", "noisy ="),
    ("whole_run", "[12], 2.0", "[12], 3.0", "noisy ="),
    ("whole_run", "x / 0.5", "x / 2.0", "update 1"),
    ("whole_run", "noisy, 3, 9", "noisy, 4, 9", "nce_loss"),
    ("whole_run", "np.random.shuffle(rows)", "pass", "only the original shuffles"),
    ("queued", "shuffle=True", "shuffle=False", "only the original shuffles"),
    ("queued", "8, 64, 16", "8, 64, 0", "the port shuffles 0 items"),
    ("eager_loop", ".shuffle(40)", ".shuffle(4)", "the port shuffles 4 items"),
    (
        "keras_fit",
        "callbacks=callbacks",
        "callbacks=callbacks, shuffle=False",
        "only the original shuffles",
    ),
    ("queued", "in sorted(classes)", "in classes", "a dictionary's order"),
    ("whole_run", "sorted(set(", "list(set(", "a set's order"),
]
LATER = [
    ("whole_run", "[8], [0.1, 0.01]", "[8], [0.1, 0.011]", "update 10:the length of the step"),
    ("keras_fit", "0.5**epoch", "0.6**epoch", "update 5:the length of the step"),
    ("eager_loop", "0.1, 5, 0.5", "0.1, 6, 0.5", "update 6:the length of the step"),
    ("whole_run", "range(3)", "range(2)", "ended after 8 of 12"),
    ("whole_run", "range(3)", "range(4)", "goes on after"),
    ("keras_fit", "x + np.random.randn(32, 3)", "x", "update 13:the loss"),
    ("whole_run", ", keep: 1.0", "", "session.run(score"),
    ("keras_fit", "x[:8, 1:2]", "x[:8, :1]", "val_loss is"),
    ("keras_fit", "x[:4] * 2", "x[:4] * 3", "model.predict"),
    ("eager_loop", "training=False", "training=True", "print("),
    ("eager_loop", 'print("%.3f" % ', "(", "only the original evaluates"),
    ("whole_run", "Saver()", "Saver(tf.trainable_variables())", "lacks a moving_mean"),
    ("whole_run", '"./model"', '"/no/such/model"', "the port failed after 12 of 12"),
    ("keras_fit", ', ModelCheckpoint("best.h5")', "", "only the original writes best.h#"),
]


@cache
def ported(name):
    options = {"keras": "2", "source_version": "2"} if name == "eager_loop" else {}
    options = {"source_version": "1.15"} if name in ("keras_fit", "queued") else options
    return migrate_source((VERIFIED / f"{name}.py").read_text(), **options).text


def status_of(name, text, folder):
    old, new = VERIFIED / f"{name}.npz", folder / "new.npz"
    record(text, new, "--start", old)
    return main(["verify", str(old), str(new)])


@pytest.mark.slow
@pytest.mark.parametrize("name", SETUPS)
def test_a_right_port_passes(tmp_path, capsys, name):
    release = recordings.load(VERIFIED / f"{name}.npz")["tensorflow"]
    assert SETUPS[name].framework[0].endswith(f"=={release}")
    assert status_of(name, ported(name), tmp_path) == 0
    assert "Both ran to their end." in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"), IN_THE_FIRST_UPDATES + IN_WHAT_IS_REPLAYED + LATER
)
def test_a_wrong_port_is_named(tmp_path, capsys, name, right, wrong, words):
    assert right in ported(name)
    # Between two recordings, a small difference cannot be told from rounding.
    assert status_of(name, ported(name).replace(right, wrong), tmp_path) in (1, 3)
    assert words in "".join(capsys.readouterr().out.splitlines()[:4])
