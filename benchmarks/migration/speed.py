"""Time optzoo-migrate against tf_upgrade_v2, from the start of each process to its end.

Usage: python -m benchmarks.migration.speed
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "examples" / "porting" / "legacy" / "losses.py"
TREE_LINES = 20_000
# A project is mostly code that never touches TensorFlow.
PLAIN_CODE = '''

def batches(rows, size):
    """Yield the rows in groups.

    The last group may be short.
    """
    group = []
    for row in rows:
        # Blank rows end a file, and carry nothing.
        if row:
            group.append(row)
        if len(group) == size:
            yield group
            group = []
    if group:
        yield group
'''
OURS = [sys.executable, "-m", "tf_optzoo_migration"]
THEIRS = [sys.executable, "-m", "tensorflow.tools.compatibility.tf_upgrade_v2_main"]


def seconds(command: list[str | Path], folder: Path, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        shutil.rmtree(folder / "out", ignore_errors=True)
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def write_tree(folder: Path, lines: int) -> Path:
    """Write files of about 250 lines, a third of them loss functions."""
    text = SAMPLE.read_text(encoding="utf-8") + PLAIN_CODE * 10
    folder.mkdir()
    for index in range(-(-lines // text.count("\n"))):
        (folder / f"module_{index}.py").write_text(text, encoding="utf-8")
    return folder


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = seconds([*OURS, SAMPLE, "--output", "out"], folder, repeats=5)
        theirs = seconds([*THEIRS, "--infile", SAMPLE, "--outfile", "one.py"], folder, repeats=2)
        print(f"one file: {ours:.2f} s, tf_upgrade_v2 {theirs:.2f} s, ratio {ours / theirs:.3f}")

        tree = write_tree(folder / "tree", TREE_LINES)
        ours = seconds([*OURS, tree, "--output", "out"], folder)
        theirs = seconds([*THEIRS, "--intree", tree, "--outtree", "out"], folder)
        print(
            f"{TREE_LINES:,} lines: {ours:.1f} s, tf_upgrade_v2 {theirs:.1f} s, "
            f"ratio {ours / theirs:.2f}"
        )

        large = write_tree(folder / "large", 10 * TREE_LINES)
        tenfold = seconds([*OURS, large, "--output", "out"], folder)
        print(f"{10 * TREE_LINES:,} lines: {tenfold:.1f} s, {tenfold / ours:.1f} times as long")


if __name__ == "__main__":
    main()
