"""An array of one value, where a number is needed."""

from tf_optzoo_migration import migrate_source

ONE_VALUE = """import numpy as np
def one(): return np.full((1, 1), 2.0), np.ones(1)
class Model:
    def predict(self, x): return np.full((1, 1), 3.0)
    run = predict
# tf.constant(0.0, shape=[1])
first, second = np.empty((2, 2))
for step in range(2):
    first[step], second[step] = one()
total = 0
total += Model().run(0)
gain = Model().predict(0)
for step in range(2):
    gain = 0.5 * gain
    second[step] = gain
result = first.tolist(), second.tolist(), "%s %.1f" % ("a", total), float(Model().predict(0)[0])
"""


def test_an_item_is_set_from_a_prediction_of_one_value():
    text = (
        "import numpy as np\nfrom keras import backend\ndef fill(model):\n"
        "    table = np.zeros((2, 1))\n    value = model.predict(0)\n"
        "    table[0][0] = 2 * value\n    table[1] = value\n    return table.tolist()\n"
    )
    ported = migrate_source(text, source_version="1.15").text
    assert "table[0][0] = np.squeeze(2 * value)\n    table[1] = value\n" in ported
    assert migrate_source(ported, source_version="1.15").text == ported


def test_an_array_of_one_value_serves_as_a_number():
    names = {}
    exec(migrate_source(ONE_VALUE, source_version="1.15").text, names)
    assert names["result"] == ([2, 2], [1.5, 0.75], "a 3.0", 3)
    assert migrate_source(ONE_VALUE, source_version="2").text == ONE_VALUE


def test_the_copied_mnist_reader_reads_a_number():
    text = "import numpy\ndef _read32(data):\n    return numpy.frombuffer(data, dtype='>u4')\n"
    names = {}
    exec(migrate_source(text).text, names)
    assert range(names["_read32"](b"\0\0\1\0")) == range(256)
