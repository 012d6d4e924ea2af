"""A project's own words date its Keras."""

from datetime import date

import pytest
from tf_optzoo_migration.analysis.pins import dating
from tf_optzoo_migration.cli import main

from ..porting import run, tree


@pytest.mark.parametrize(
    ("texts", "keras"),
    [
        ({"LICENSE": "Copyright (c) 2017-2019 A"}, (2, 2)),
        ({"LICENSE": "Copyright 2018-present A"}, (3, 0)),
        ({"LICENSE": "Copyright 2017", "requirements.txt": "tensorflow==2.4.1"}, (2, 4)),
        ({"README.md": "TensorFlow 2.0, or tensorflow>=2.16"}, (3, 0)),
        ({"README.md": "![](https://img.shields.io/badge/Tensorflow-2.0-green)"}, (2, 3)),
        ({"LICENSE": "Copyright (C) 2007 Free Software Foundation"}, None),
    ],
)
def test_a_project_is_dated_by_its_own_words(texts, keras):
    found = dating(texts)
    assert (found and found.keras) == keras


@pytest.mark.parametrize(
    ("words", "release"),
    [("keras (1.0.9 or higher)", (2, 2)), ("Keras 2.0+", (2, 2)), ("Keras 2.0.8 or so", (2, 0, 8))],
)
def test_a_lower_bound_is_no_exact_release(words, release):
    assert dating({"README.md": words}).standalone == release


@pytest.mark.parametrize(
    ("words", "day", "is_early"),
    [
        ("tensorflow-gpu==2.0.1", date(2021, 1, 1), True),
        ("TensorFlow 2.1", None, True),
        ("TensorFlow 2.0", date(2020, 5, 5), True),
        ("TensorFlow 2.0", date(2020, 5, 6), False),
        ("tensorflow>=2.0.0", None, False),
        ("TensorFlow 2.1.0 or TensorFlow 2.3.0", None, False),
    ],
)
def test_only_a_release_or_a_date_shows_tensorflow_2_0_or_2_1(words, day, is_early):
    assert dating({"README.md": words}, day).is_before_tensorflow_2_2 == is_early


@pytest.mark.parametrize(
    ("pin", "use", "ported"),
    [
        ("2.1", "", "optimizers.legacy.Adam()"),
        ("2.14", "", "optimizers.Adam()"),
        ("2.18", "", None),
        ("2.1", "tf.keras.ops.relu(1)\n", None),
    ],
)
def test_a_project_from_before_keras_3_gets_the_keras_of_its_time(tmp_path, pin, use, ported):
    text = f"import tensorflow as tf\n{use}tf.keras.optimizers.Adam()\n"
    (tmp_path / "requirements.txt").write_text(f"tensorflow=={pin}\n")
    (tmp_path / "a.py").write_text(text)
    assert main([str(tmp_path), "--write"]) in (0, 3)
    assert main([str(tmp_path), "--check"]) == 0
    after = (tmp_path / "a.py").read_text()
    assert "TF_USE_LEGACY_KERAS" in after and ported in after if ported else after == text


@pytest.mark.parametrize(
    ("notes", "module", "is_dated"),
    [
        ({"requirements.txt": "Keras==2.2.2\n"}, "layers.recurrent", True),
        ({"README.md": "It needs TensorFlow 1.10."}, "layers.recurrent", True),
        ({"README.md": "Keras 2.1", "requirements.txt": "keras>=2.4"}, "layers.recurrent", False),
        ({"requirements.txt": "keras\n"}, "layers.recurrent", False),
        ({"requirements.txt": "Keras==2.2.2\n"}, "layers", True),
        ({"README.md": "It needs TensorFlow 1.10."}, "layers", False),
        ({"requirements.txt": "Keras==2.3.1\n"}, "layers.recurrent", False),
    ],
)
def test_a_pinned_release_dates_standalone_keras_code(tmp_path, notes, module, is_dated):
    root = tree(tmp_path, {"a.py": f"from keras.{module} import LSTM\nLSTM(3)\n", **notes})
    assert run(root, "--write") in (0, 3)
    assert ("hard_sigmoid" in (root / "a.py").read_text()) == is_dated
    assert run(root, "--check") == 0


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("requirements.txt", "Keras==2.2.4\r\n".encode("utf-16")),
        ("requirements.txt", "Keras==2.2.4\r\n".encode("utf-8-sig")),
        ("setup.py", b"setup(install_requires=['keras==2.2.4'])\n"),
        ("setup.cfg", b"[options]\ninstall_requires =\n    keras==2.2.4\n"),
        ("pyproject.toml", b"[project]\ndependencies = ['keras==2.2.4']\n"),
        ("pyproject.toml", b'[tool.poetry.dependencies]\nkeras = "2.2.4"\n'),
        ("Pipfile", b'[packages]\nkeras = "==2.2.4"\n'),
    ],
)
def test_each_kind_of_list_dates_a_project(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert run(tree(tmp_path, {"a.py": "import keras\nkeras.layers.LSTM(3)\n"}), "--write") == 0
    assert "hard_sigmoid" in (tmp_path / "a.py").read_text()
