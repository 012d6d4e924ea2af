"""Write the port and its requirements, and report on it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..command import files
from ..verify import copies
from ..verify.rounding import Recording
from ..verify.runs import Program
from .candidates import Candidate, ran_as_a_graph
from .environments import OWN_PACKAGE
from .index import dotted
from .search import Outcome

REQUIREMENTS = Path("requirements.txt")
MARK = ".optzoo-port"  # tells an earlier output within the project from a folder of its own


def _requirements(outcome: Outcome, old: str) -> bytes:
    setup = outcome.setup
    lines = [f"# For Python {dotted(setup.python)}. Written by optzoo-migrate port."]
    for line in setup.framework + setup.libraries:
        is_own = line == OWN_PACKAGE
        lines.append("# Also install tf_optzoo, from its clone." if is_own else line)
    if listed := [line for line in old.splitlines() if line.strip()]:
        lines += ["", "# The original's list, for what only its other commands import:"]
        lines += [f"# {line}" for line in listed]
    return "\n".join([*lines, ""]).encode()


def write(outcome: Outcome, tree: Path, output: Path, notes: Mapping[str, str]) -> list[Path]:
    """Copy the tree with the port's files in it. Return the backups of what was in the way."""
    texts = outcome.candidate.texts
    texts[REQUIREMENTS] = _requirements(outcome, notes.get(REQUIREMENTS.name, ""))
    like = next(result.path for result in outcome.candidate.results if result.path.exists())
    backups = []

    def place(source: str | Path, destination: str | Path) -> None:
        path = Path(destination)
        content = texts.pop(path.relative_to(output), Path(source))
        backups.append(files.back_up(path, unless=content))
        files.write(path, content, like=Path(source))

    output.mkdir(parents=True, exist_ok=True)
    (output / MARK).touch()
    copies.copy_tree(tree, output, [output], place)
    for path in list(texts):
        place(like, output / path)
    return list(filter(None, backups))


def report(
    outcome: Outcome,
    candidates: list[Candidate],
    original: Recording,
    old: Program | None,
    output: Path,
) -> Iterator[str]:
    keras = f", Keras {original['keras']}" * bool(original["keras"])
    mode = "as a graph" if ran_as_a_graph(original) else "eagerly"
    python = dotted(original["python"])
    libraries = f"Python {python}{keras} and TensorFlow {original['tensorflow']}"
    yield f"The original ran on {libraries}, {mode}."
    yield from [f"  Its Python is {old.python}"] if old else ()
    yield f"The port in {output} runs on {outcome.candidate.name}."
    for each in candidates:
        if each is not outcome.candidate and each.obstacle:
            yield f"  In the way of {each.name}: {each.obstacle}"
    yield f"  Its Python is {outcome.python}, with what {output / REQUIREMENTS} lists."
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "environment.yml", "Pipfile"):
        yield from [f"  {name} still has the old requirements."] * os.path.exists(output / name)
    for result in outcome.candidate.results:
        yield from [f"{result.relative}: not ported: {result.error}"] * bool(result.error)
    for path, finding in outcome.candidate.findings():
        # A verified run has settled the findings on its own lines.
        is_settled = outcome.verdict.is_same and finding.line in original["ran"].get(path, ())
        if finding.level != "changed" and not is_settled:
            yield f"{path}:{finding.line}: {finding.level} [{finding.code}] {finding.message}"
    yield from outcome.verdict.lines
    yield "Verified." if outcome.verdict.is_same else "Not verified."
