"""A quick first pass over a file, for what the plan of the whole project must know."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..catalog import api, libraries
from ..catalog.api import ANY_VERSION, COMPAT, OLD_VERSIONS, V2, Versions
from . import evidence
from .keras_era import KerasUse, keras_use
from .names import Names, Reference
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
    r"tf\.(estimator|layers|nn\.rnn_cell|nn\.seq2seq|contrib\.(slim|layers|rnn|(legacy_)?seq2seq)"
    r"|contrib\.learn\.Estimator)\b.*"
)
_MODE_SWITCHES = {"tf.disable_v2_behavior", "tf.disable_eager_execution", "tf.enable_v2_behavior"}
_RESTORING_NAMES = {
    "tf.train.Supervisor",
    "tf.train.MonitoredTrainingSession",
    "tf.estimator.Estimator",
    "tf.contrib.learn.Estimator",
}
_SHIM_ERRORS = re.compile(r"(Attribute|Type|Value|Import|ModuleNotFound)Error|Exception|^$")
LEGACY_KERAS = "TF_USE_LEGACY_KERAS"
PORTED_MARK = "# optzoo-migrate: ported from 0.12"
_SPARSE_GRADIENT_NAMES = {"tf.nn.embedding_lookup", "tf.gather", "tf.nn.rnn_cell.EmbeddingWrapper"}
_SPARSE_GRADIENT_NAMES |= {
    name for name in api.table("renames")["functions"] if name.startswith("tf.nn.seq2seq.embedding")
}
_PRAGMA = re.compile(r"^[ \t]*#\s*optzoo-migrate:\s*from=(0\.12|1\.15|2)\b", re.MULTILINE)


@dataclass(frozen=True)
class Clue:
    versions: Versions
    line: int
    text: str
    is_weak: bool = False  # a private name that is gone, which early TensorFlow 2 may have had


@dataclass(frozen=True)
class Branch:
    """One arm of a version shim, and the versions that it was written for."""

    start: tuple[int, int]
    end: tuple[int, int]
    versions: Versions
    is_attempt: bool  # an arm of `try`, which the file's own version ran if it could


@dataclass(frozen=True)
class Gate:
    """A test of the version that guards more than a choice of TensorFlow calls."""

    line: int
    column: int
    holds_in: Versions | None


@dataclass
class FlagUse:
    defined: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)  # attributes set on FLAGS itself
    assigned_elsewhere: set[str] = field(default_factory=set)  # on what may be FLAGS
    is_passed: bool = False


@dataclass
class Survey:
    clues: dict[Versions, Clue] = field(default_factory=dict)  # the first of each kind
    branches: list[Branch] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    keras: KerasUse = field(default_factory=KerasUse)
    flags: FlagUse = field(default_factory=FlagUse)
    foreign_imports: list[str] = field(default_factory=list)
    declared_version: str | None = None
    was_ported_from_v0: bool = False
    needs_rewriter: bool = False
    uses_graph: bool = False
    feeds_default_graph: bool = False  # which fails while execution is eager
    needs_legacy_keras: bool = False
    selects_keras: bool = False
    imports_compat: bool = False
    sets_mode: bool = False
    own_members: set[str] = field(default_factory=set)  # the methods of its classes
    reads_function_names: bool = False
    has_main_guard: bool = False
    acts_on_import: bool = False
    restores: bool = False
    enables_eager: bool = False
    expects_eager: bool = False  # as TensorFlow 2 is from the start
    reuses_variables: bool = False
    has_sparse_gradients: bool = False
    reads_short_accuracy: bool = False  # the key "acc", where Keras now logs "accuracy"

    def add(self, clue: Clue) -> None:
        if clue.versions not in self.clues or self.clues[clue.versions].is_weak > clue.is_weak:
            self.clues[clue.versions] = clue


def is_graph_name(name: str) -> bool:
    return bool(_GRAPH_NAME.fullmatch(name))


def common_versions(clues: Sequence[Clue]) -> Versions:
    return ANY_VERSION.intersection(*(clue.versions for clue in clues))


def _outline(arm: Sequence[ast.stmt]) -> list[type]:
    return [type(statement) for statement in arm]


def _is_action(line: ast.stmt, references: Mapping[ast.expr, Reference]) -> bool:
    """Tell a statement that runs something from one that defines or sets something up."""
    if isinstance(line, ast.Expr) and isinstance(line.value, ast.Call):
        return line.value.func not in references and "sys.path" not in ast.unparse(line.value.func)
    return isinstance(line, ast.For | ast.While | ast.With)


class _Surveyor(ast.NodeVisitor):
    def __init__(self, names: Names) -> None:
        self.survey = Survey(foreign_imports=names.foreign_imports)
        self.references = names.references()
        self._meanings: dict[ast.AST, str] = {}  # of each reference, and of its shorter forms
        for node, reference in self.references.items():
            self._meanings[node] = name = reference.name
            while isinstance(node, ast.Attribute):
                node, name = node.value, name.rpartition(".")[0]
                self._meanings[node] = name
        self.used: set[str] = set()
        self._imports = names.imports
        self._version_constants: dict[str, ast.expr] = {}
        self._version_test = VersionTest(self._resolve, self._version_constants)
        self._clues: list[Clue] = []
        self._depth = 0  # of functions and `with` blocks, either of which may have its own graph

    def run(self, tree: ast.Module) -> Survey:
        self.visit(tree)
        for clue in self._clues:
            if clue.versions != ANY_VERSION:
                self.survey.add(clue)
        return self.survey

    def _resolve(self, node: ast.AST) -> str | None:
        return self._meanings.get(node)

    def _is_flags(self, node: ast.AST) -> bool:
        return (self._resolve(node) or "").endswith("flags.FLAGS")

    def _note(self, name: str, node: ast.expr | ast.alias, call: ast.Call | None = None) -> None:
        survey = self.survey
        if not api.is_framework(name):
            survey.needs_rewriter |= libraries.needs_a_look(name)
            return
        survey.needs_rewriter = True
        short = api.public_name(api.without_compat(name))
        self.used.add(short)
        survey.uses_graph |= is_graph_name(short)
        survey.feeds_default_graph |= short == "tf.placeholder" and not self._depth
        if _LEGACY_KERAS_NAME.fullmatch(short):
            survey.needs_legacy_keras |= is_graph_name(short)
        versions, text = evidence.name_versions(name), name
        is_current = api.is_within(name, COMPAT) or (short != name and versions == ANY_VERSION)
        if call and not is_current:
            by_call = evidence.narrow(versions, evidence.call_versions(short, call))
            versions, text = by_call, name if by_call == versions else f"the arguments of {name}"
        is_weak = versions == OLD_VERSIONS and api.is_within(name, *api.PRIVATE)
        self._clues.append(Clue(versions, node.lineno, text, is_weak))

    def visit_alias(self, node: ast.alias) -> None:
        if node in self._imports:
            binding, path = self._imports[node]
            self.survey.imports_compat |= binding.name == COMPAT
            self._note(path, node)

    def visit_Constant(self, node: ast.Constant) -> None:
        self.survey.reads_short_accuracy |= isinstance(node.value, str) and (
            node.value == "acc" or bool(re.search(r"val_acc\b", node.value))
        )

    def visit_Assign(self, node: ast.Assign) -> None:
        self.generic_visit(node)
        for target in node.targets:
            if not isinstance(target, ast.Name):
                continue
            self.survey.imports_compat |= target.id == "tf" and self._resolve(node.value) == COMPAT
            if self._version_test.mentions_version(node.value):
                self._version_constants[target.id] = node.value

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.With) -> None:
        self._depth += 1
        self.generic_visit(node)
        self._depth -= 1

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        methods = (line.name for line in node.body if isinstance(line, ast.FunctionDef))
        self.survey.own_members.update(methods)
        self.generic_visit(node)

    def visit_With(self, node: ast.With) -> None:
        self.visit_FunctionDef(node)

    def visit_Name(self, node: ast.Name) -> None:
        if name := self._resolve(node):
            self._note(name, node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        name, is_set = self._resolve(node), isinstance(node.ctx, ast.Store)
        if name:
            self._note(name, node)
            if is_set and name.endswith(f"flags.FLAGS.{node.attr}"):
                self.survey.flags.assigned.add(node.attr)
            return
        if node.attr == "__name__" and not is_set and isinstance(node.value, ast.Name):
            self.survey.reads_function_names |= node.value.id != "cls"
        if is_set and re.search("(?i)flags|conf|cfg|opt|arg|param", ast.unparse(node.value)):
            self.survey.flags.assigned_elsewhere.add(node.attr)
        self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        survey, method = self.survey, getattr(node.func, "attr", "")
        if name := self._resolve(node.func):
            self._note(name, node, node)
        else:
            survey.uses_graph |= method in _GRAPH_METHODS and bool(self.used)
            self.visit(node.func)
        survey.reuses_variables |= method == "reuse_variables"
        survey.restores |= method == "restore"
        if method.startswith("DEFINE_") and node.args and isinstance(node.args[0], ast.Constant):
            survey.flags.defined.add(str(node.args[0].value))
        if getattr(node.func, "id", "") == "setattr" and node.args:
            survey.flags.assigned_elsewhere.add("*")
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            survey.flags.is_passed |= self._is_flags(argument)
            self.visit(argument)
        survey.reuses_variables |= any(keyword.arg == "reuse" for keyword in node.keywords)

    def visit_Return(self, node: ast.Return) -> None:
        self.survey.flags.is_passed |= bool(node.value and self._is_flags(node.value))
        self.generic_visit(node)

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
            self.survey.gates.append(Gate(node.lineno, node.col_offset + 1, holds))

    def visit_IfExp(self, node: ast.IfExp) -> None:
        self.visit_If(node)

    def visit_Assert(self, node: ast.Assert) -> None:
        if self._version_test.mentions_version(node.test):
            holds = self._version_test.true_in(node.test)
            self.survey.gates.append(Gate(node.lineno, node.col_offset + 1, holds))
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


def survey(tree: ast.Module, text: str, names: Names) -> Survey:
    surveyor = _Surveyor(names)
    found, used = surveyor.run(tree), surveyor.used
    found.sets_mode = bool(used & _MODE_SWITCHES)
    tests = (ast.unparse(line.test) for line in tree.body if isinstance(line, ast.If))
    found.has_main_guard = any("'__main__'" in test for test in tests)
    found.acts_on_import = any(_is_action(line, surveyor.references) for line in tree.body)
    found.restores |= bool(used & _RESTORING_NAMES)
    found.enables_eager = any(name.endswith(".enable_eager_execution") for name in used)
    found.expects_eager = bool(used & {"tf.GradientTape", "tf.function"})
    found.has_sparse_gradients = bool(used & _SPARSE_GRADIENT_NAMES)
    found.reuses_variables |= "tf.make_template" in used
    found.feeds_default_graph |= {"tf.placeholder", "tf.Session"} <= used and "Graph" not in text
    found.selects_keras = LEGACY_KERAS in text or "tf_keras" in text
    found.was_ported_from_v0 = PORTED_MARK in text
    found.keras = keras_use(tree, text, names, surveyor.references)
    old = next((sign for sign in found.keras.signs if sign.is_graph_era), None)
    if old and found.keras.is_used:
        found.add(Clue(OLD_VERSIONS, old.line, old.text))
    if pragma := _PRAGMA.search(text):
        found.declared_version = pragma[1]
    has_modern_branch = any(branch.versions == {V2} for branch in found.branches)
    if found.branches and found.uses_graph and "compat.v" not in text and not has_modern_branch:
        found.add(Clue(OLD_VERSIONS, 1, "graph code and a version shim"))
    return found
