"""The rules for other libraries change only what is theirs, and what needs it."""

import pytest
from tf_optzoo_migration import migrate_source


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
        "import pandas as pd\npd.get_dummies(a)\n",
        "from PIL import Image\nImage.open(a).resize(b)\n",
    ],
)
def test_a_changed_default_is_put_back_only_in_old_code(text):
    assert migrate_source(text).text == text
    ported = migrate_source(text, source_version="1.15").text
    assert text != ported == migrate_source(ported, source_version="1.15").text


@pytest.mark.parametrize(
    ("text", "pin"),
    [
        ("import cv2\ncv2.warpAffine(image, turn, size)\n", "opencv-python<5"),
        ("import pandas as pd\nframe = pd.read_csv(name)\nframe['age'][0] = 1\n", "pandas<3"),
        ("import networkx as nx\nnx.to_numpy_matrix(g) * a\n", "networkx<3"),
        ("from imageio import imwrite\nimwrite(name, floats)\n", "imageio<2.28"),
        ("import os, numpy as np\nfloat(np.ones(1))\n", "numpy<2.4"),
    ],
)
def test_what_a_pin_keeps_is_left_and_the_pin_is_given(text, pin):
    ported = migrate_source(text, source_version="1.15")
    assert (ported.text, ported.findings, ported.packages) == (text, (), (pin,))
    assert migrate_source(text, source_version="2").packages == ()
