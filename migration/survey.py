"""A quick first pass over a file: evidence of its version, its graph use and its shims.

Every file is surveyed before any is rewritten, so this uses ``ast``, which is far cheaper to
build than the LibCST tree that the rewriter needs.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from . import api, evidence
from .api import ANY_VERSION, COMPAT, OLD_VERSIONS, V2, Versions
from .shims import VersionTest

_GRAPH_NAME = re.compile(
    r"tf\.(\w*Session|\w*placeholder\w*|\w*variable_(op_)?scope|get_(local_)?variable|make_template"
    r"|\w+_variables(_initializer)?|\w*variables_initializer|\w+_collections?(_ref)?|\w*[gG]raph\w*"
    r"|gradients|assign(_add|_sub)?|scatter_(update|add|sub)|ConfigProto|\w+_summar(y|ies)"
    r"|(summary|layers|metrics|estimator|saved_model|data\.Iterator)\b.*|\w+Reader"
    r"|nn\.(\w*rnn\w*|seq2seq)\b.*|losses\.(get|add)_.*|contrib\.(?!losses|framework\.nest|\w+\.\w+_regularizer).+"
    r"|train\.(?!Example|Feature|\w+List|SequenceExample|Checkpoint).+)"
)
_GRAPH_METHODS = {"eval", "make_one_shot_iterator", "make_initializable_iterator"}
_LEGACY_KERAS_NAME = re.compile(
    r"tf\.(layers|nn\.rnn_cell|nn\.seq2seq|contrib\.(slim|layers|rnn|legacy_seq2seq))\b.*"
)
_MODE_SWITCHES = {"tf.disable_v2_behavior", "tf.disable_eager_execution"}
_SHIM_ERRORS = re.compile(r"(Attribute|Type|Value|Import|ModuleNotFound)Error|Exception|^$")
_PRAGMA = re.compile(r"^[ \t]*#\s*optzoo-migrate:\s*from=(0\.12|1\.15|2)\b", re.MULTILINE)


@dataclass(frozen=True)
class Clue:
    versions: Versions
    line: int
    text: str


@dataclass(frozen=True)
class Branch:
    """One arm of a version shim, and the versions that it was written for."""

    start: tuple[int, int]
    end: tuple[int, int]
    versions: Versions
    is_attempt: bool  # an arm of `try`, which the file's own version ran if it could


@dataclass
class Survey:
    clues: dict[Versions, Clue] = field(default_factory=dict)  # the first of each kind
    branches: list[Branch] = field(default_factory=list)
    # Version tests that guard more than a choice of TensorFlow calls, and where each holds.
    gates: list[tuple[int, int, Versions | None]] = field(default_factory=list)
    declared_version: str | None = None
    needs_rewriter: bool = False
    uses_graph: bool = False
    uses_keras: bool = False
    needs_legacy_keras: bool = False
    imports_compat: bool = False
    sets_mode: bool = False


def is_graph_name(name: str) -> bool:
    return bool(_GRAPH_NAME.fullmatch(name))


def common_versions(clues: Sequence[Clue]) -> Versions:
    return ANY_VERSION.intersection(*(clue.versions for clue in clues))


def _outline(arm: Sequence[ast.stmt]) -> list[type]:
    return [type(statement) for statement in arm]


class _Surveyor(ast.NodeVisitor):
    def __init__(self) -> None:
        self.survey = Survey()
        self._aliases: dict[str, str] = {"tf": "tf"}
        self._has_star_import = False
        self._version_constants: dict[str, ast.expr] = {}
        self._version_test = VersionTest(self._resolve, self._version_constants)
        self._clues: list[Clue] = []

    def run(self, tree: ast.Module) -> Survey:
        self.visit(tree)
        for clue in self._clues:
            if clue.versions != ANY_VERSION:
                self.survey.clues.setdefault(clue.versions, clue)
        return self.survey

    def _resolve(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            owner = self._resolve(node.value)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return None
        name = f"tf.{node.id}"
        is_starred = (
            self._has_star_import
            and node.id != "print"
            and any(api.kind(name, v) for v in OLD_VERSIONS)
        )
        return self._aliases.get(node.id, name if is_starred else None) or None

    def _bind(self, local: str, name: str | None) -> None:
        if name == COMPAT:
            self.survey.imports_compat |= self._aliases.get(local, "tf") == "tf"
        is_fallback = name == "tf" and self._aliases.get(local) == COMPAT
        if (name or local in self._aliases or self._has_star_import) and not is_fallback:
            self._aliases[local] = name or ""

    def _note(self, name: str, node: ast.expr | ast.stmt, call: ast.Call | None = None) -> None:
        survey = self.survey
        is_numpy = api.is_within(name, "np")
        survey.needs_rewriter |= not is_numpy or name in api.table("renames")["numpy"]
        if is_numpy:
            return
        short = api.public_name(api.without_compat(name))
        survey.uses_graph |= is_graph_name(short)
        survey.uses_keras |= api.is_within(short, "tf.keras")
        survey.needs_legacy_keras |= bool(_LEGACY_KERAS_NAME.fullmatch(short)) and is_graph_name(
            short
        )
        survey.sets_mode |= short in _MODE_SWITCHES
        versions = evidence.name_versions(name)
        text = name
        if call and not api.is_within(name, COMPAT):
            by_call = evidence.narrow(versions, evidence.call_versions(short, call))
            versions, text = by_call, name if by_call == versions else f"the arguments of {name}"
        self._clues.append(Clue(versions, node.lineno, text))

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name, package = api.imported_name(alias.name), alias.name.partition(".")[0]
            self._bind(alias.asname or package, name if alias.asname else api.PACKAGES.get(package))
            if name:
                self._note(name, node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = None if node.level else api.imported_name(node.module or "")
        for alias in node.names:
            if alias.name != "*":
                self._bind(alias.asname or alias.name, module and f"{module}.{alias.name}")
            self._has_star_import |= alias.name == "*" and module == "tf"
            if module:
                self._note(module if alias.name == "*" else f"{module}.{alias.name}", node)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        name = self._resolve(node.value)
        for target in node.targets:
            if not isinstance(target, ast.Name):
                self.visit(target)
            elif self._version_test.mentions_version(node.value):
                self._version_constants[target.id] = node.value
            elif not isinstance(node.value, ast.Constant):  # such as `tf = None` after ImportError
                self._bind(target.id, name)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        outer = dict(self._aliases)
        for parameter in ast.walk(node.args):
            if isinstance(parameter, ast.arg):
                self._bind(parameter.arg, None)
        self.generic_visit(node)
        self._aliases.clear()
        self._aliases.update(outer)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self.visit_FunctionDef(node)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id, None)
        elif name := self._resolve(node):
            self._note(name, node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if name := self._resolve(node):
            self._note(name, node)
        else:
            self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        if name := self._resolve(node.func):
            self._note(name, node, node)
        else:
            is_graph_method = getattr(node.func, "attr", "") in _GRAPH_METHODS
            self.survey.uses_graph |= is_graph_method and self.survey.needs_rewriter
            self.visit(node.func)
        for argument in (*node.args, *node.keywords):
            self.visit(argument)

    def _visit_arm(self, arm: Sequence[ast.AST]) -> list[Clue]:
        """Visit one arm of what may be a shim, and keep its clues apart."""
        outer, self._clues = self._clues, []
        for node in arm:
            self.visit(node)
        inner, self._clues = self._clues, outer
        return inner

    def _add_branch(
        self, arm: Sequence[ast.stmt | ast.expr], versions: Versions, is_attempt: bool = False
    ) -> None:
        if arm:
            start = (arm[0].lineno, arm[0].col_offset)
            end = (arm[-1].end_lineno or 0, arm[-1].end_col_offset or 0)
            self.survey.branches.append(Branch(start, end, versions, is_attempt))

    def visit_If(self, node: ast.If | ast.IfExp) -> None:
        if not self._version_test.mentions_version(node.test):
            self.generic_visit(node)
            return
        self.survey.needs_rewriter = True
        arms = [arm if isinstance(arm, list) else [arm] for arm in (node.body, node.orelse)]
        clues = [self._visit_arm(arm) for arm in arms]
        holds = self._version_test.true_in(node.test)
        taken = (ANY_VERSION, ANY_VERSION) if holds is None else (holds, ANY_VERSION - holds)
        for arm, found, versions in zip(arms, clues, taken, strict=True):
            # An arm that no dumped version takes was written for one before 0.12.
            self._add_branch(arm, evidence.narrow(common_versions(found) or ANY_VERSION, versions))
        if not all(clues):
            self.survey.gates.append((node.lineno, node.col_offset + 1, holds))

    def visit_IfExp(self, node: ast.IfExp) -> None:
        self.visit_If(node)

    def visit_Assert(self, node: ast.Assert) -> None:
        if self._version_test.mentions_version(node.test):
            holds = self._version_test.true_in(node.test)
            self.survey.gates.append((node.lineno, node.col_offset + 1, holds))
        self.generic_visit(node)

    def visit_Try(self, node: ast.Try) -> None:
        arms = [node.body, *(handler.body for handler in node.handlers)]
        clues = [self._visit_arm(arm) for arm in arms]
        caught = [ast.unparse(handler.type) if handler.type else "" for handler in node.handlers]
        own = [common_versions(found) or ANY_VERSION for found in clues]
        is_shim = (
            clues[0]
            and any(clues[1:])
            and any(map(_SHIM_ERRORS.search, caught))
            # Two ways to say one thing, or code that no one version could run in full.
            and (_outline(arms[0]) == _outline(arms[1]) or not ANY_VERSION.intersection(*own))
        )
        for arm, found, versions in zip(arms, clues, own, strict=True):
            if is_shim:
                self._add_branch(arm, versions, is_attempt=True)
            else:
                self._clues += found
        for statement in (*node.orelse, *node.finalbody):
            self.visit(statement)


def survey(tree: ast.Module, text: str) -> Survey:
    found = _Surveyor().run(tree)
    if pragma := _PRAGMA.search(text):
        found.declared_version = pragma[1]
    has_modern_branch = any(branch.versions == {V2} for branch in found.branches)
    if found.branches and found.uses_graph and not found.imports_compat and not has_modern_branch:
        found.clues.setdefault(OLD_VERSIONS, Clue(OLD_VERSIONS, 1, "graph code and a version shim"))
    return found
