"""Build virtual environments, and keep them for later runs.

Each has two layers. The lower holds TensorFlow, which is large and shared by many projects.
"""

import asyncio
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import filelock
import platformdirs
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from ..verify.runs import run_alone, say, show_end
from .index import Python, SetupError, dotted, nearest

OWN_PACKAGE = "tf_optzoo"  # which is on no index
_PIP = ("-m", "pip", "install", "--no-compile", "--prefer-binary", "--no-warn-script-location")
# Old releases of pip know no later wheels, and old packages need setuptools' pkg_resources.
_TOOLS, _TOOLS_UNTIL = ("pip", "setuptools", "wheel"), date(2024, 5, 1)
_SITE = "import sysconfig; print(sysconfig.get_paths()['purelib'])"
# Either would let an environment see packages that it does not list.
ISOLATED = {"PYTHONPATH": "", "PYTHONNOUSERSITE": "1"}


@dataclass(frozen=True)
class Setup:
    python: Python
    framework: tuple[str, ...]  # requirements
    libraries: tuple[str, ...]

    def __str__(self) -> str:
        return f"Python {dotted(self.python)} with {' '.join(self.framework + self.libraries)}"


def home() -> Path:
    return Path(os.environ.get("OPTZOO_CACHE") or platformdirs.user_cache_dir("optzoo-migrate"))


def _kept(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """Return a folder's Python, and build the folder unless an earlier run finished it."""
    folder = home().absolute() / f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists() or not _python_in(folder):
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / "ready").write_text(f"{key}\n", encoding="utf-8")
    return _python_in(folder) or folder


def _python_in(folder: Path) -> Path | None:
    paths = (folder / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next(filter(Path.exists, paths), None)


def _run(folder: Path, *command: str | Path) -> None:
    log = Path(f"{folder}.log")
    if run_alone(command, log, env=os.environ | ISOLATED, cwd=folder.parent):
        show_end(log.read_text(errors="replace"))
        raise SetupError(f"an installation failed; {log} has its output")


def _answer(python: str | Path, code: str) -> str:
    asked = subprocess.run([python, "-E", "-c", code], capture_output=True, text=True, check=False)
    return asked.stdout.strip()


def _at_hand(python: Python) -> Iterator[str]:
    name = f"python{dotted(python)}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [shutil.which(name), *sorted(pyenv.glob(f"versions/*/bin/{name}"))]
    module = "pip" if python < (3,) else "ensurepip"
    test = f"import sys, ssl, ctypes, bz2, {module}; print(tuple(sys.version_info[:2]))"
    own = [sys.executable] * (sys.version_info[:2] == python)
    return (str(each) for each in (*own, *found) if each and _answer(each, test) == str(python))


def _from_conda_forge(python: Python, folder: Path) -> None:
    import rattler  # slow to import

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        wanted = [f"python {dotted(python)}.* *_cpython", "pip"]
        records = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
        await rattler.install(records, folder, show_progress=sys.stderr.isatty())

    say(f"  installing Python {dotted(python)} from conda-forge")
    try:
        asyncio.run(install())
    except Exception as error:  # Its errors have no common class.
        raise SetupError(f"conda-forge gave no Python {dotted(python)}: {error}") from error


def _make_empty(python: Python, folder: Path, has_pip: bool) -> Path:
    maker = next(_at_hand(python), None) or _kept(
        "python", python, partial(_from_conda_forge, python)
    )
    if python < (3,):  # It has no venv.
        tool = folder / "tool"
        _run(folder, maker, *_PIP, "--target", tool, "virtualenv==16.7.12")
        _run(
            folder,
            maker,
            tool / "virtualenv.py",
            folder,
            *["--no-pip", "--no-setuptools", "--no-wheel"] * (not has_pip),
        )
    else:
        _run(folder, maker, "-m", "venv", folder, *["--without-pip"] * (not has_pip))
    return _python_in(folder) or folder


def _merged(requirements: Iterable[str]) -> list[str]:
    """Python 2's pip refuses a name that comes twice."""
    limits: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    for each in map(Requirement, requirements):
        limits[each.name] &= each.specifier
    return [f"{name}{limit}" for name, limit in limits.items()]


def _build_lower(setup: Setup, folder: Path) -> None:
    python = _make_empty(setup.python, folder, has_pip=True)
    say(f"  installing {' '.join(setup.framework)}")
    tools = (f"{name}=={nearest(name, setup.python, _TOOLS_UNTIL)}" for name in _TOOLS)
    _run(folder, python, *_PIP, *tools)
    _run(folder, python, *_PIP, *_merged(setup.framework))


def _build_upper(setup: Setup, lower: Path, folder: Path) -> None:
    python = _make_empty(setup.python, folder, has_pip=False)
    site = Path(_answer(python, _SITE))
    # Unlike a plain path, this also runs the lower layer's own .pth files.
    line = f"import site; site.addsitedir({_answer(lower, _SITE)!r})\n"
    (site / "framework.pth").write_text(line, encoding="utf-8")
    if libraries := [name for name in setup.libraries if name != OWN_PACKAGE]:
        say(f"  installing {' '.join(libraries)}")
        _run(folder, python, *_PIP, *_merged([*setup.framework, *libraries]))
    if OWN_PACKAGE in setup.libraries and (own := importlib.util.find_spec(OWN_PACKAGE)):
        shutil.copytree(Path(own.origin or "").parent, site / OWN_PACKAGE)


def python_of(setup: Setup) -> Path:
    lower = _kept("framework", (setup.python, setup.framework), partial(_build_lower, setup))
    return _kept("project", setup, partial(_build_upper, setup, lower))
