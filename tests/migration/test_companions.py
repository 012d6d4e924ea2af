"""The rules for the packages around TensorFlow change only what is theirs, and what needs it."""

import os
import subprocess
from datetime import date

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.analysis.pins import dating
from tf_optzoo_migration.cli import main

from .running import last_value, run_programs


@pytest.mark.parametrize(
    "text",
    [
        "from scipy.spatial.transform import Rotation\nRotation.identity().as_matrix()\n",
        "import numpy as np, pandas as pd\na = np.append(b, c)\nrows.append(a)\n",
        "import pandas as pd\nclass A:\n    def f(self):\n        return self.ix[0]\n",
        "import pandas as pd\nx = pd.read_csv(a).values\nprint(x[0])\n",
        "import h5py\nx = setting.value\n",
        "import networkx as nx\nx = graph_def.node\n",
        "import numpy as np\nfrom PIL import Image\nnp.zeros(3).resize((1, 3))\n",
        "import random\nrandom.sample(range(5), 2)\n",
        "class A:\n    def __next__(self):\n        raise StopIteration\n",
        "def f():\n  try:\n    yield 1\n    raise StopIteration\n  except E:\n    g()\n",
    ],
)
def test_what_is_not_theirs_is_left(text):
    assert migrate_source(text, source_version="1.15").text == text


@pytest.mark.parametrize(
    "text",
    [
        "import networkx as nx\nnx.adjacency_matrix(g)\n",
        "import pandas as pd\npd.get_dummies(a)\n",
        "from PIL import Image\nImage.open(a).resize(b)\n",
    ],
)
def test_a_changed_default_is_put_back_only_in_old_code(text):
    assert migrate_source(text).text == text
    ported = migrate_source(text, source_version="1.15").text
    assert text != ported == migrate_source(ported, source_version="1.15").text


def test_a_tab_in_a_block_of_spaces_is_ported():
    text = "def f():\n  for i in [1]:\n\t  x = '''\n\t'''\n  yield x\n  raise StopIteration\n"
    names = {}
    exec(migrate_source(text).text, names)
    assert list(names["f"]()) == ["\n\t"]


def test_a_generator_that_raises_its_end_returns():
    names = {}
    exec(migrate_source("def f():\n    yield 1\n    raise StopIteration()\n").text, names)
    assert list(names["f"]()) == [1]


@pytest.mark.slow
def test_a_lost_name_stops_only_the_run_that_uses_it():
    text = (
        "import sys\nfrom keras.utils import multi_gpu_model\n"
        "from sklearn.datasets import fetch_mldata\nfrom tensorflow.contrib.nccl import all_sum\n"
        "import tensorflow_addons as tfa\nif len(sys.argv) > 1:\n"
        "    multi_gpu_model(fetch_mldata(all_sum, tfa.seq2seq.Decoder))\nprint(1)\n"
    )
    first = migrate_source(text)
    second = migrate_source(first.text)
    assert second.text == first.text
    for result in (first, second):
        said = " ".join(finding.message for finding in result.findings if finding.level == "manual")
        assert all(name in said for name in ("fetch_mldata", "all_sum", "tfa.seq2seq.Decoder"))
    assert last_value(run_programs({"a": first.text})["a"]) == 1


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
    ("day", "source", "expected", "absent"),
    [
        ("2018-05-01", "import keras\nkeras.layers.LSTM(2)", "hard_sigmoid", "Keras 3"),
        ("2019-08-01", "import keras\nkeras.layers.LSTM(2)", "hard_sigmoid", "Keras 3"),
        ("2020-08-01", "import keras\nkeras.layers.LSTM(2)", "tf_keras", "hard_sigmoid"),
        (
            "2018-05-01",
            "import tensorflow as tf\ntf.keras.layers.LSTM(2)",
            "LEGACY_KERAS",
            "Keras 3",
        ),
        ("2021-05-01", "import tensorflow as tf\ntf.keras.optimizers.SGD()", "legacy.SGD", "v1"),
        ("2023-05-01", "import tensorflow as tf\ntf.keras.optimizers.SGD()", "LEGACY", "legacy."),
        ("2025-05-01", "import tensorflow as tf\ntf.keras.optimizers.SGD()", "SGD", "LEGACY"),
        ("1980-01-01", "import tensorflow as tf\ntf.keras.optimizers.SGD()", "SGD", "LEGACY"),
    ],
)
def test_a_clone_is_dated_by_the_last_commit_to_its_code(tmp_path, day, source, expected, absent):
    def commit(name, text, day):
        (tmp_path / name).write_text(text)
        when = {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for words in (["init"], ["add", name], [*who, "commit", "-m", name]):
            subprocess.run(["git", *words], cwd=tmp_path, env=os.environ | when, check=True)

    commit("a.py", source + "\n", day)
    commit("README.md", "No longer maintained.\n", "2026-01-01")
    assert main([str(tmp_path), "--write"]) == main([str(tmp_path), "--check"]) == 0
    after = (tmp_path / "a.py").read_text()
    assert expected in after and absent not in after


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
    assert main([str(tmp_path), "--write"]) == main([str(tmp_path), "--check"]) == 0
    after = (tmp_path / "a.py").read_text()
    assert "TF_USE_LEGACY_KERAS" in after and ported in after if ported else after == text


@pytest.mark.parametrize(
    ("pin", "is_early"),
    [("==2.1.2", True), (" 2.0", True), ("==2.1.3", False), (">=2.0.8", False), (" 2.0+", False)],
)
def test_only_an_exact_early_release_gets_the_smaller_epsilon(tmp_path, pin, is_early):
    (tmp_path / "README.md").write_text(f"keras{pin}\n")
    (tmp_path / "a.py").write_text("import keras\nkeras.optimizers.Adam()\n")
    assert main([str(tmp_path), "--write"]) == 0
    assert ("_use_smaller_epsilon()" in (tmp_path / "a.py").read_text()) == is_early


@pytest.mark.parametrize("style", ["style.use", "pyplot.style.context"])
def test_seaborn_s_styles_are_renamed(style):
    text = f"import matplotlib as mpl\nmpl.{style}('seaborn-paper')\n"
    assert "'seaborn-v0_8-paper'" in migrate_source(text).text


@pytest.mark.parametrize(
    "text",
    [
        "import cv2\ncv2.warpAffine(image, turn, size)\n",
        "import pandas as pd\nframe = pd.read_csv(name)\nframe['age'][0] = 1\n",
    ],
)
def test_a_change_with_no_port_is_reported(text):
    findings = migrate_source(text, source_version="1.15").findings
    assert [(each.level, each.code) for each in findings] == [("check", "numbers-changed")]


def test_a_model_of_gensim_is_asked_through_its_vectors():
    text = (
        "from gensim.models import Word2Vec\nmodel = Word2Vec(a)\nvectors = model.wv\n"
        "print({0}[w] if w in {0} else vectors[w], {0}.most_similar(w), model.vector_size)\n"
    )
    assert migrate_source(text.format("model")).text == text.format("model.wv")


def test_gensim_gets_its_new_names():
    text = "from gensim.models import Word2Vec\nlen(Word2Vec(a, size=2, iter=1).wv.vocab)\n"
    ported = migrate_source(text).text
    assert ported.endswith("len(Word2Vec(a, vector_size=2, epochs=1).wv.key_to_index)\n")
