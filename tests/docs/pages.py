"""Runs the Python of some pages of the manual, each in an empty folder, and reports the failures.

python -m tests.docs.pages REPORT.json PAGE...
"""

import contextlib
import json
import re
import runpy
import sys
import tempfile
import traceback
from pathlib import Path

import keras


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))


def failure_of(page):
    code = code_of(page)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("page.py").write_text(code, "utf-8")
        try:
            runpy.run_path("page.py", run_name="__main__")
        except Exception:
            return traceback.format_exc()
        finally:
            keras.backend.clear_session()  # It resets the dtype policy and the layers' names.
    return ""


if __name__ == "__main__":
    report, *pages = map(Path, sys.argv[1:])
    report.write_text(json.dumps({page.name: failure_of(page) for page in pages}), "utf-8")
