"""Which patches of `tf_keras` a program gets."""

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.cli import main

from ...porting import run, tree


@pytest.mark.parametrize(
    ("pin", "is_early"),
    [("==2.1.2", True), (" 2.0", True), ("==2.1.3", False), (">=2.0.8", False), (" 2.0+", False)],
)
def test_only_an_exact_early_release_gets_the_smaller_epsilon(tmp_path, pin, is_early):
    (tmp_path / "README.md").write_text(f"keras{pin}\n")
    (tmp_path / "a.py").write_text("import keras\nkeras.optimizers.Adam()\n")
    assert main([str(tmp_path), "--write"]) in (0, 3)
    assert ("_use_smaller_epsilon()" in (tmp_path / "a.py").read_text()) == is_early


def test_any_model_may_be_renamed_and_a_queue_no_longer_polls():
    text = (
        "from keras.utils import GeneratorEnqueuer\ncritic.name = 'critic'\n"
        "GeneratorEnqueuer(batches(), wait_time=0.01)\n"
    )
    ported = migrate_source(text, source_version="1.15").text
    assert "\n_allow_setting_weights_and_names()\n" in ported
    assert ported.endswith("GeneratorEnqueuer(batches())\n")


@pytest.mark.parametrize(
    ("pin", "words"),
    [(">=2.0", "check [numbers-changed]"), ("==2.1.0", "_keep_huber_by_value"), ("==2.4.0", "")],
)
def test_a_summed_huber_loss_depends_on_the_release(tmp_path, capsys, pin, words):
    (tmp_path / "requirements.txt").write_text(f"tensorflow{pin}\n")
    (tmp_path / "a.py").write_text(
        "import tensorflow as tf\ntf.keras.losses.Huber(reduction='sum')\n"
    )
    assert main([str(tmp_path), "--write"]) in (0, 3)
    found = [line for line in capsys.readouterr().out.splitlines() if "no mean" in line]
    assert [words in line for line in found] == [True] * bool(words)


def test_the_changes_since_tensorflow_2_0_that_have_no_port_are_reported(tmp_path, capsys):
    text = "import tensorflow as tf\ntf.image.per_image_standardization(x)\nm.compile('adagrad')\n"
    for release, count in (("2.0.0", 2), ("2.3.0", 1), ("2.8.0", 0)):
        files = {"requirements.txt": f"tensorflow=={release}", "a.py": text}
        assert run(tree(tmp_path / release, files)) == 3 * bool(count)
        assert capsys.readouterr().out.count("check [numbers-changed]") == count
