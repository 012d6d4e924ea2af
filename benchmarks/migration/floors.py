"""Install every floor of the table beside a port's TensorFlow, import each, and run a graph.

Usage: python -m benchmarks.migration.floors
"""

import os
import subprocess

from tf_optzoo_migration.catalog.api import table
from tf_optzoo_migration.porting.environments import python_of
from tf_optzoo_migration.porting.new_setup import new_setup
from tf_optzoo_migration.rewrite.helper_module import with_helpers

GRAPH = """
_mend_tflearn()
import {modules}, numpy, tensorflow.compat.v1 as tf
with tf.Graph().as_default():
    x = tf.placeholder(tf.float32)
    assert tf.Session().run(2 * x, {{x: numpy.ones(2)}}).tolist() == [2, 2]
"""


def main() -> None:
    rows = table("packages")
    packages = {name: {"release": "0", "modules": []} for name in rows["floors"]}
    setup = new_setup({"python": [3, 6], "imports": [], "packages": packages}, ["tf_keras"], ())
    modules = [module for module, name in rows["by_module"].items() if name in rows["floors"]]
    program = with_helpers("", ["_mend_tflearn"], is_native=False, uses_legacy_keras=True)
    program += GRAPH.format(modules=", ".join(modules))
    settings = os.environ | {"MPLBACKEND": "agg"}
    subprocess.run([python_of(setup), "-c", program], env=settings, check=True)
    print(f"These work together: {setup}")


if __name__ == "__main__":
    main()
