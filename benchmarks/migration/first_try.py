"""Port the repositories of first_try.json, train each, verify it, and print a row for each.

Usage: python -m benchmarks.migration.first_try CHECKOUTS ENVIRONMENTS WORK [NAME ...]

A NAME is a part of a repository's name, or the number of the round of ten in which it was first
tried. CHECKOUTS holds a Git clone of each at its commit, in a folder named OWNER+NAME. The output
of each step is kept under WORK.

ENVIRONMENTS holds the virtual environments that the cases name, each with the case's
`old_versions` and the packages that its repositories import. `v14py2` has TensorFlow 1.4 on
Python 2.7, and `v115` has Keras 2.2.4. Gym is 0.17.3, or 0.15.3 on Python 2. The ports run in
`new`: TensorFlow 2.22.1 on Python 3.11, tf_keras, tf_slim, tensorflow-estimator 2.15, Gym 0.17.3
and the latest release of every other package. NLTK also needs its Punkt model.
"""

import argparse
import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tf_optzoo_migration.verify.script import recorder_script

from .synthetic_data import write_data

HERE = Path(__file__).parent.absolute()
SETTINGS = {"MPLBACKEND": "agg", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
BRIEFLY, PATIENCE = 20, 240  # seconds


@dataclass(frozen=True)
class Case:
    round: int
    repository: str
    commit: str
    environment: str
    command: str
    old_versions: str  # of TensorFlow, and of Keras and Python where they matter
    first_try: dict[str, str]  # the result, a failure's cause, and whether the port reported it
    latest: dict[str, str]  # the result and its cause when the case was last run
    data: str = ""  # a function in synthetic_data/
    folder: str = "."
    note: str = ""


def read_cases() -> list[Case]:
    return [Case(**each) for each in json.loads((HERE / "first_try.json").read_bytes())]


def run(command: list, folder: Path, log: Path, seconds: float) -> int | None:
    """Return the exit status, or None if the command was still running."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | SETTINGS,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2][:160]


def failure(python: Path, tree: Path, case: Case) -> str:
    """Run the training command by itself in a copy of a tree, and return its error, if any."""
    copy, log = shutil.copytree(tree, tree.with_name("scratch")), tree.with_suffix(".log")
    status = run([python, *shlex.split(case.command)], copy / case.folder, log, BRIEFLY)
    shutil.rmtree(copy)
    return last_line(log) if status else ""


def prepare(case: Case, checkout: Path, python: Path, old: Path) -> str:
    """Give the original its data and record it. Return its error, if it cannot train."""
    shutil.rmtree(old.parent, ignore_errors=True)
    shutil.copytree(checkout, old)
    if case.data:
        write_data(case.data, old / case.folder)
    recorder = old.with_name("recorder.py")
    recorder.write_text(recorder_script(), encoding="utf-8")
    copy, log = shutil.copytree(old, old.with_name("scratch")), old.with_name("record.log")
    record = [python, recorder, old.with_suffix(".npz"), "--directory", case.folder]
    status = run([*record, "--", *shlex.split(case.command)], copy, log, PATIENCE)
    shutil.rmtree(copy)
    # What fails only under the recorder counts against the tool.
    return failure(python, old, case) if status else ""


def row(case: Case, checkouts: Path, environments: Path, work: Path) -> list[str]:
    name = case.repository.replace("/", "+")
    old, new = work / name / "old", work / name / "new"
    old_python, new_python = (environments / e / "bin/python" for e in (case.environment, "new"))
    if error := prepare(case, checkouts / name, old_python, old):
        return [case.repository, f"the original fails: {error}"]
    tool = [sys.executable, "-m", "tf_optzoo_migration"]
    ported = run(
        [*tool, shutil.copytree(old, new), "--write"], work, old.with_name("port.log"), 600
    )
    error = failure(new_python, new, case)
    verify = [*tool, "verify", old.with_suffix(".npz"), new, "--directory", case.folder]
    verify += ["--timeout", str(PATIENCE), "--new-python", new_python]
    log = old.with_name("verify.log")
    verified = run([*verify, "--", *shlex.split(case.command)], work, log, 4 * PATIENCE)
    trained = f"fails: {error}" if error else "runs"
    return [case.repository, f"port: {ported}", trained, f"verify: {verified}", last_line(log)]


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    for folder in ("checkouts", "environments", "work"):
        parser.add_argument(folder, type=lambda text: Path(text).absolute())
    parser.add_argument("names", nargs="*", help="rounds, or parts of the repositories' names")
    options = parser.parse_args()
    for case in read_cases():
        if not options.names or any(
            int(name) == case.round if name.isdigit() else name in case.repository
            for name in options.names
        ):
            cells = row(case, options.checkouts, options.environments, options.work)
            print(" | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
