"""Packages that ended with TensorFlow 1, standalone Keras or NumPy 1."""

import subprocess
import sys

from tf_optzoo_migration import migrate_source


def test_imgaug_finds_numpy_s_lists_of_types(tmp_path):
    (tmp_path / "imgaug.py").write_text("import numpy\nprint(len(numpy.sctypes['uint']))\n")
    ported = migrate_source("from imgaug import *\n").text
    assert migrate_source(ported).text == ported
    assert subprocess.check_output([sys.executable, "-c", ported], cwd=tmp_path, text=True) == "4\n"


def test_only_the_mend_goes_above_an_early_import_of_imgaug():
    text = migrate_source(
        "import imgaug\nimport tensorflow as tf\ntf.scalar_summary('a', 1)\n"
    ).text
    parts = "\n_mend_imgaug()", "\nimport imgaug", "\nimport tensorflow", "\ndef _scalar_summary"
    assert sorted(parts, key=text.index) == list(parts)


def test_tflearn_is_mended_before_it_is_imported():
    ported = migrate_source("import tensorflow as tf\nimport tflearn\ntf.Session()\n")
    assert ported.text.index("\n_mend_tflearn()") < ported.text.index("\nimport tflearn")
    assert "tflearn" in ported.packages
    assert migrate_source(ported.text).text == ported.text


def test_a_package_that_ended_with_old_keras_is_named():
    findings = migrate_source("from keras_contrib.layers import CRF\n").findings
    assert [(finding.level, finding.code) for finding in findings] == [("check", "import")]
