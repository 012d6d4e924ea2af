"""Git dates a clone."""

import os
import subprocess

import pytest
from tf_optzoo_migration.cli import main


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
