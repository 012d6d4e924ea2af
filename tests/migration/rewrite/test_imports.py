"""Imports and aliases of what is gone."""

import pytest
from tf_optzoo_migration import migrate_source

from ..porting import port_with_findings
from ..running import last_value, run_program


@pytest.mark.parametrize(
    "code",
    ["Cell = tf.contrib.rnn.GridLSTMCell", "crf = tf.contrib.crf\nuse(crf)"],
    ids=["class", "module"],
)
def test_an_alias_that_cannot_be_ported_is_left_and_reported(code):
    text, findings = port_with_findings(code, "1.15")
    assert text.endswith(code + "\n")
    assert ("manual", "removed") in findings


def test_an_alias_that_nothing_needs_is_removed():
    text, findings = port_with_findings("crf = tf.contrib.crf\ncrf.viterbi_decode(a, b)", "1.15")
    assert "crf =" not in text
    assert ("manual", "removed") not in findings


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
    assert last_value(run_program(first.text)) == 1
