"""Port the 36 repositories that the tool was developed on, and train each before and after.

Usage: python -m benchmarks.migration.development CHECKOUTS ENVIRONMENTS WORK [NAME ...]

CHECKOUTS holds each repository of development.json at its commit, in a folder named OWNER+NAME.
Only Python files are used, in copies under WORK, where the originals' results are kept for the
next run. ENVIRONMENTS holds these, with what the repositories import, such as SciPy 1.2.3:

    v012py2, v012   Python 2.7, 3.6   tensorflow==0.12.1 numpy==1.16.6 keras==1.2.2 protobuf<3.20
    v115            Python 3.7        tensorflow==1.15.5 numpy==1.18.5 keras==2.2.4 protobuf==3.20.3
    v215            Python 3.11       tensorflow-cpu==2.15.1

The ports run in this environment, which needs the `test` extra, future, imageio, ipython and
svgwrite.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).parent / "old_python"
ENVIRONMENTS = {"v012py2": "0.12.1, Python 2.7", "v012": "0.12.1", "v115": "1.15.5"}
ENVIRONMENTS["v215"] = "2.15.1"
TOLERANCE = 0.02


@dataclass(frozen=True)
class Case:
    repository: str
    commit: str
    environment: str
    command: str  # the repository's own script, or `driver NAME`
    latest: str  # the result when the case was last run
    data: str = ""
    folder: str = "."
    steps: int = 2  # a GAN's step changes the weights more than once; 0 runs to the end


def read_cases() -> list[Case]:
    return [Case(**row) for row in json.loads(Path(__file__).with_suffix(".json").read_bytes())]


def train(python: Path | str, root: Path, case: Case) -> dict[str, np.ndarray] | str:
    """Return the weights before and after training, or the last line of the failure."""
    words, output = shlex.split(case.command), root / "weights.npz"
    script = PROGRAMS / "drivers.py" if words[0] == "driver" else words[0]
    done = subprocess.run(
        [python, PROGRAMS / "probe.py", output, str(case.steps), script, *words[1:]],
        cwd=root / case.folder,
        env=os.environ | {"PYTHONPATH": str(root), "PYTHONHASHSEED": "0", "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        start_new_session=True,
        check=False,
    )
    weights: dict = dict(np.load(output)) if output.exists() else {"steps": 0}
    if weights["steps"] >= max(case.steps, 1) and (case.steps or not done.returncode):
        return weights
    print(done.stderr[-3000:], file=sys.stderr)
    return f"fails: {(done.stderr.strip() or 'no step was taken').splitlines()[-1][:80]}"


def compare(old: dict[str, np.ndarray], new: dict[str, np.ndarray]) -> str:
    """Measure how far the ported program's change of the weights is from the old one's."""
    if old["start"].shape != new["start"].shape:
        return "has other weights"
    if not np.allclose(old["start"], new["start"], rtol=1e-4, atol=1e-6):
        return "starts elsewhere"
    before, after = old["end"] - old["start"], new["end"] - new["start"]
    error = np.linalg.norm(after - before) / np.linalg.norm(before)
    return f"{'same' if error < TOLERANCE else 'differs'} ({error:.0e})"


def copy_code(source: Path, destination: Path) -> None:
    for path in source.rglob("*.py"):
        (destination / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, destination / path.relative_to(source))


def train_original(case: Case, python: Path, checkout: Path, folder: Path) -> dict | str:
    """Prepare ``folder/original`` with its data, and train a copy of it unless that is done."""
    original, old = folder / "original", folder / "old"
    if (folder / "weights.npz").exists():
        return dict(np.load(folder / "weights.npz"))
    for stale in (original, old):
        shutil.rmtree(stale, ignore_errors=True)
    copy_code(checkout, original)
    if case.data:
        maker: list[Path | str] = [python, PROGRAMS / "made_up_data.py", case.data]
        subprocess.run(maker, cwd=original / case.folder, check=True)
    result = train(python, shutil.copytree(original, old), case)
    if not isinstance(result, str):
        shutil.copy(old / "weights.npz", folder)
    return result


def row(case: Case, checkouts: Path, environments: Path, work: Path) -> str:
    name, python = case.repository.replace("/", "+"), environments / case.environment / "bin/python"
    before, new = train_original(case, python, checkouts / name, work / name), work / name / "new"
    shutil.rmtree(new, ignore_errors=True)
    shutil.copytree(work / name / "original", new)
    tool = [sys.executable, "-m", "tf_optzoo_migration", str(new), "--write", "--format=json"]
    report = json.loads(subprocess.run(tool, capture_output=True, check=False).stdout)
    after = train(sys.executable, new, case)
    if isinstance(after, str):
        result = after
    else:
        result = (
            f"trains; the original {before}" if isinstance(before, str) else compare(before, after)
        )
    findings = [finding for file in report["files"] for finding in file["findings"]]
    left = Counter(f["message"].split()[0] for f in findings if f["level"] == "manual")
    cells = (
        case.repository,
        case.commit,
        ENVIRONMENTS[case.environment],
        "driver" if case.command.startswith("driver") else f"`{case.command.split()[0]}`",
        result,
        str(sum(finding["level"] == "check" for finding in findings)),
        ", ".join(f"`{name}` ({count})" for name, count in left.items()) or "nothing",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    for folder in ("checkouts", "environments", "work"):
        parser.add_argument(folder, type=lambda text: Path(text).absolute())
    parser.add_argument("names", nargs="*", help="parts of the names of the repositories to run")
    options = parser.parse_args()
    print("| Repository | Commit | Old TensorFlow | Run by | Result | To check | Left by hand |")
    print("|---" * 7 + "|")
    for case in read_cases():
        if not options.names or any(name in case.repository for name in options.names):
            print(row(case, options.checkouts, options.environments, options.work), flush=True)


if __name__ == "__main__":
    main()
