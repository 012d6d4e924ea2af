"""Git dates a clone."""

import os
import subprocess

import pytest
from tf_optzoo_migration.cli import main
from tf_optzoo_migration.command import history

from ..porting import NEW, OLD, run, write


def commit(folder, name, text, day):
    write(folder / name, text)
    when = {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "-f", name], [*who, "commit", "-m", name]):
        subprocess.run(["git", *words], cwd=folder, env=os.environ | when, check=True)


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
    commit(tmp_path, "a.py", source + "\n", day)
    commit(tmp_path, "README.md", "No longer maintained.\n", "2026-01-01")
    assert main([str(tmp_path), "--write"]) in (0, 3)
    assert main([str(tmp_path), "--check"]) == 0
    after = (tmp_path / "a.py").read_text()
    assert expected in after and absent not in after


def test_a_shallow_clone_s_first_commit_is_no_date(tmp_path):
    full, shallow = tmp_path / "full", tmp_path / "shallow"
    commit(full, "a.py", "import keras\nkeras.layers.LSTM(2)\n", "2018-05-01")
    commit(full, "NOTES", "", "2024-05-01")
    subprocess.run(["git", "clone", "--depth=1", full.as_uri(), shallow], check=True)
    assert (run(full), run(shallow)) == (0, 3)
    commit(shallow, "b.py", "", "2025-05-01")
    assert [str(day) for day in history.changes(shallow)] == ["2025-05-01"]


def test_a_tracked_file_is_ported_though_it_is_ignored(tmp_path):
    write(tmp_path / ".gitignore", "lib/\n")
    commit(tmp_path, "lib/tracked.py", OLD, "2018-05-01")
    write(tmp_path / "lib/built.py")
    assert run(tmp_path, "--write") == 0
    assert (tmp_path / "lib/tracked.py").read_bytes() == NEW.encode()
    assert (tmp_path / "lib/built.py").read_bytes() == OLD.encode()
