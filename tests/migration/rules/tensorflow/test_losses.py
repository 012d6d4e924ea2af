"""The order of a loss's arguments."""

import pytest
from tf_optzoo_migration import migrate_source

from ...porting import IMPORT


@pytest.mark.parametrize("options", [{"source_version": "1.15", "target": "compat"}, {}])
def test_a_current_loss_keeps_its_order_whatever_the_hook_is_told(options):
    text = f"{IMPORT}tf.function(tf.nn.softmax_cross_entropy_with_logits(labels, logits))\n"
    assert migrate_source(text, **options).text == text
