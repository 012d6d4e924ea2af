"""What the recorder does around the program's imports."""

import subprocess
import sys

from ...running import environment


def test_what_a_library_draws_as_it_loads_is_taken_back(tmp_path, recorder):
    draw = "import random, numpy\nprint(random.random(), numpy.random.rand())\n"
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/library.py").write_text(draw)
    (tmp_path / "own.py").write_text(draw)
    (tmp_path / "a.py").write_text("import library, own\n" + draw)
    command = [sys.executable, recorder, "a.npz", "--", "a.py"]
    settings = environment(PYTHONPATH="site-packages")
    run = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    library, own, last = run.stdout.splitlines()
    assert library == own != last
