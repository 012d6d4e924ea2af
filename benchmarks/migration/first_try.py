"""Run `optzoo-migrate port` once on each repository of a list, and print a row for each.

Usage: python -m benchmarks.migration.first_try CHECKOUTS WORK [NAME ...] [--cases FILE]

A NAME is a part of a repository's name. CHECKOUTS holds a Git clone of each at its commit, in a
folder named OWNER+NAME, and of what a case `needs`, at its last commit before 2022. Each report
is kept under WORK. DeepQA also needs a Punkt model in ~/nltk_data, and some need libGL or Graphviz.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent.absolute()
LIMITS = "--seconds", "10", "--timeout", "240"
RESULTS = ("verified", "different", "not compared", "inconclusive")  # by the exit status
# In a process of its own, since it changes the folder and seeds one generator.
WRITE_DATA = f"import sys, {__package__}.synthetic_data as s; s.write_data(*sys.argv[1:])"


@dataclass(frozen=True)
class Case:
    repository: str
    commit: str
    command: str
    result: str = ""
    cause: str = ""
    data: str = ""  # a function in synthetic_data/
    folder: str = "."
    needs: str = ""  # a package that is on no index, as OWNER+NAME/FOLDER, which is copied in


def row(case: Case, checkouts: Path, work: Path) -> str:
    name = case.repository.replace("/", "+")
    old, new = (work / name / side / name.partition("+")[2] for side in ("old", "new"))
    shutil.rmtree(work / name, ignore_errors=True)
    shutil.copytree(checkouts / name, old, symlinks=True)
    if case.needs:
        shutil.copytree(checkouts / case.needs, old / Path(case.needs).name)
    command = [sys.executable, "-m", "tf_optzoo_migration", "port", str(old), "--output", str(new)]
    command += [*LIMITS, "--directory", case.folder, "--", *shlex.split(case.command)]
    with (work / name / "report.txt").open("wb") as report:
        streams = {"stdout": report, "stderr": report}
        data = [sys.executable, "-c", WRITE_DATA, case.data, str(old / case.folder)]
        if case.data and subprocess.call(data, **streams):  # type: ignore[arg-type]
            return f"{case.repository} | its data could not be written"
        start = time.perf_counter()
        status = subprocess.call(command, **streams)  # type: ignore[arg-type]
    result = RESULTS[status] if 0 <= status < len(RESULTS) else f"status {status}"
    return f"{case.repository} | {result} | {time.perf_counter() - start:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    for folder in ("checkouts", "work"):
        parser.add_argument(folder, type=lambda text: Path(text).absolute())
    parser.add_argument("names", nargs="*", help="parts of the repositories' names")
    parser.add_argument("--cases", type=Path, default=HERE / "first_try.json")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    cases = [Case(**each) for each in json.loads(options.cases.read_bytes())]
    chosen = [c for c in cases if any(name in c.repository for name in options.names or [""])]
    with ThreadPoolExecutor(options.workers) as pool:
        for job in [pool.submit(row, case, options.checkouts, options.work) for case in chosen]:
            job.add_done_callback(lambda done: print(done.result(), flush=True))


if __name__ == "__main__":
    main()
