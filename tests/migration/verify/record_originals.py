"""Record ``legacy/verified/*.py`` on the real old libraries, after a change to the recorder.

python -m tests.migration.verify.record_originals [NAME ...]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tf_optzoo_migration.porting.environments import Setup, python_of
from tf_optzoo_migration.verify.script import recorder_script

from .recording import VERIFIED


def _setup(python, tensorflow, *libraries):
    limits = "gast==0.2.2", "h5py<3", "numpy<1.19", "protobuf<3.21", "six"
    return Setup(python, (f"tensorflow=={tensorflow}", *limits), libraries)


_LAST_OF_1 = _setup((3, 7), "1.15.5", "keras==2.2.4")
_EARLY_2 = Setup((3, 7), ("tensorflow-cpu==2.3.4", "protobuf<3.21"), ("tensorflow-addons==0.11.2",))
SETUPS = dict.fromkeys(
    ("estimator", "keras_fit", "keras_graph", "keras_rows", "whole_run"), _LAST_OF_1
)
SETUPS |= dict.fromkeys(("dict_order", "queued"), _setup((2, 7), "1.4.1"))
SETUPS |= {"session": _setup((3, 6), "0.12.1"), "eager_loop": _EARLY_2, "keras_eager": _EARLY_2}

if __name__ == "__main__":
    for name in sys.argv[1:] or SETUPS:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(VERIFIED / f"{name}.py", Path(folder, "train.py"))
            Path(folder, "recorder.py").write_text(recorder_script())
            command = ["recorder.py", VERIFIED / f"{name}.npz", "--", "train.py"]
            subprocess.run([python_of(SETUPS[name]), *command], cwd=folder, check=True)
