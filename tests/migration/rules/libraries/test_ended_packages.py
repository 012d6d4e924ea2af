"""Packages that ended with TensorFlow 1 or standalone Keras."""

from tf_optzoo_migration import migrate_source


def test_only_the_mend_goes_above_an_early_import_of_tflearn():
    text = migrate_source(
        "import tflearn\nimport tensorflow as tf\ntf.scalar_summary('a', 1)\n"
    ).text
    parts = "\n_mend_tflearn()", "\nimport tflearn", "\nimport tensorflow", "\ndef _scalar_summary"
    assert sorted(parts, key=text.index) == list(parts)


def test_tflearn_is_mended_before_it_is_imported():
    ported = migrate_source("import tensorflow as tf\nimport tflearn\ntf.Session()\n")
    assert ported.text.index("\n_mend_tflearn()") < ported.text.index("\nimport tflearn")
    assert "tflearn" in ported.packages
    assert migrate_source(ported.text).text == ported.text


def test_a_package_that_ended_with_old_keras_is_named():
    findings = migrate_source("from keras_contrib.layers import CRF\n").findings
    assert [(finding.level, finding.code) for finding in findings] == [("check", "import")]
