"""Matplotlib's renamed styles."""

import pytest
from tf_optzoo_migration import migrate_source


@pytest.mark.parametrize("style", ["style.use", "pyplot.style.context"])
def test_seaborn_s_styles_are_renamed(style):
    text = f"import matplotlib as mpl\nmpl.{style}('seaborn-paper')\n"
    assert "'seaborn-v0_8-paper'" in migrate_source(text).text
