"""Modules that came along with a star import."""

from tf_optzoo_migration import migrate_source


def test_modules_that_came_with_a_star_import_are_imported():
    text = "from keras.layers.core import *\nos = 1\ny = K.sum(np.ones(os.real))\n"
    ported = migrate_source(text, source_version="1.15").text
    assert "from tf_keras import backend as K\n" in ported
    assert "import numpy as np\n" in ported
    assert migrate_source(ported).text == ported
