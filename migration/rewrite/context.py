"""What the rules know about the file, and how they name things and report."""

import ast
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import libcst as cst

from ..analysis.bindings import Bindings
from ..analysis.names import Binding, Names, Reference
from ..analysis.receivers import Receivers
from ..analysis.survey import survey
from ..analysis.tree import Tree, code_of, dotted
from ..analysis.values import Values
from ..catalog import api, libraries
from ..catalog.api import COMPAT, V2, Versions
from ..planning.helper_home import MODULE_SUFFIX
from ..planning.project import Plan
from ..results import Code, Level
from ..source import python2
from .inlining import helpers
from .successors import ADDONS, Successors

# The local names to try when a module has to be imported.
_LOCAL_NAMES = {
    COMPAT: ("tf", "tf_v1"),
    "tf": ("tf", "tensorflow"),
    "tf_slim": ("slim", "tf_slim"),
    ADDONS: ("tfa", "addons"),
    "keras": ("keras",),
    "tf_keras": ("keras", "tf_keras"),
    "np": ("np", "numpy"),
}
_PLAIN_MODULES = ("math", "errno", "joblib", "six")


@dataclass(frozen=True)
class Note:
    """A finding that has a node, and as yet no line."""

    node: cst.CSTNode
    level: Level
    code: Code
    message: str


@dataclass
class Effects:
    """Everything that rules ask for beside their edit. A trial rewrite gets its own."""

    notes: list[Note] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)  # canonical name to local name
    helpers: dict[str, None] = field(default_factory=dict)
    setups: dict[str, None] = field(default_factory=dict)  # helpers that are called once, on import
    kept_uses: Counter[int | None] = field(default_factory=Counter)  # by the clause of the import
    packages: set[str] = field(default_factory=set)
    needs_pragma: bool = False

    def absorb(self, other: "Effects") -> None:
        self.notes += other.notes
        self.modules |= other.modules
        self.helpers |= other.helpers
        self.setups |= other.setups
        self.kept_uses.update(other.kept_uses)
        self.packages |= other.packages
        self.needs_pragma |= other.needs_pragma


class Context:
    def __init__(self, code: str, plan: Plan, has_true_division: bool) -> None:
        self.code = code
        self.plan = plan
        outline = python2.parse(code)
        names = Names(outline, plan.answers.get)
        self.survey = survey(outline, code, names)
        self.tree = Tree(code)
        self.bindings = Bindings(self.tree, names, code)
        # What an earlier run wrote is finished code.
        self.helper_nodes = {
            node
            for node in self.tree.module.body
            if isinstance(node, cst.FunctionDef | cst.ClassDef)
            and (helper := helpers().get(node.name.value.removesuffix("_ported")))
            and (node.get_docstring() or "").partition("\n")[0] == helper.summary
        }
        self._present_helpers = {
            node.name.value.removesuffix("_ported"): node.name.value for node in self.helper_nodes
        } | {
            alias.name: alias.asname or alias.name
            for node in outline.body
            if isinstance(node, ast.ImportFrom) and (node.module or "").endswith(MODULE_SUFFIX)
            for alias in node.names
        }
        self.bindings.forget_within(self.helper_nodes)
        self.has_classic_division = plan.is_python2 and not has_true_division
        self.may_have_classic_division = plan.may_be_python2 and not has_true_division
        divides_integers = self.has_classic_division or self.may_have_classic_division
        self.values = Values(self.tree, self.bindings, divides_integers)
        self.receivers = Receivers(self.tree, self.bindings, self.values)
        self.effects = Effects()
        self.root = "tf" if plan.is_native else COMPAT
        self.used_names = {reference.name for reference in self.bindings.references.values()}
        self.successors = Successors(plan, self.survey, self.used_names)
        self._imported = [
            binding
            for statement, made in self.bindings.imports.items()
            for binding in made.values()
            if binding.local and self.tree.scope(statement) is self.tree.scope(self.tree.module)
        ]

    @property
    def is_old_code(self) -> bool:
        """Tell whether the file dates from before TensorFlow 2, and has not been ported yet."""
        is_old = V2 not in self.plan.versions or self.plan.is_python2
        return is_old and not self.survey.imports_compat

    @property
    def is_standalone_keras(self) -> bool:
        """Tell whether the file ran on standalone Keras, in a graph, and goes to ``tf_keras``."""
        plan = self.plan
        is_standalone = plan.uses_legacy_keras and plan.habits.uses_standalone_keras
        return is_standalone and self.is_old_code and not plan.is_native

    @property
    def has_old_libraries(self) -> bool:
        """Tell whether the file is old, or from the time of Keras 2, and so of NumPy 1."""
        is_of_keras2 = self.plan.uses_legacy_keras and not self.survey.selects_keras
        return self.is_old_code or is_of_keras2

    @cached_property
    def imported_names(self) -> set[str]:
        return {b.name for made in self.bindings.imports.values() for b in made.values()}

    def report(self, node: cst.CSTNode, level: Level, code: Code, message: str) -> None:
        self.effects.notes.append(Note(node, level, code, message))

    def needs(self, *names: str) -> None:
        """Record the packages that hold these names, for the report's list of what to install."""
        self.effects.packages.update(filter(None, map(api.package_of, names)))

    def set_up(self, helper: str, node: cst.CSTNode, code: Code, message: str) -> None:
        """Have the ported file call a helper once, when it is imported."""
        if helper not in self.effects.setups and not self.has_helper(helper):
            self.effects.setups[helper] = None
            self.report(node, "changed", code, message)

    def has_helper(self, name: str) -> bool:
        """Tell whether an earlier run wrote a helper, or its import, into this file."""
        return name in self._present_helpers

    def helper_name(self, name: str) -> str:
        fresh = f"{name}_ported" if name in self.tree.bound_names else name
        return self._present_helpers.get(name, fresh)

    def versions_at(self, node: cst.CSTNode) -> Versions:
        """Return the file's versions or, inside a version shim, the branch's own."""
        if self.survey.branches:
            start = self.tree.start(node)
            for branch in self.survey.branches:  # innermost first
                if branch.start <= (start.line, start.column) <= branch.end:
                    if branch.is_attempt and branch.versions & self.plan.versions:
                        return branch.versions & self.plan.versions
                    if V2 in self.plan.versions or branch.versions == {V2}:
                        return branch.versions
                    old = branch.versions - {V2}
                    return old - {api.V0} or old if self.survey.imports_compat else old
        return self.plan.versions

    def home(self, binding: Binding) -> str | None:
        """Return what a local name stands for once its import or assignment is ported."""
        name = binding.name
        is_private = ".python." in name and ".keras" not in name
        if is_private and api.private_module(name) == name == api.public_name(name):
            return name
        return self.successors.of(binding.name, self.plan.versions, self.plan.is_native)

    def top_import_of(self, binding: Binding) -> str | None:
        """Return a statement that makes only this binding, if the module's top level makes it."""
        parents = self.tree.parents
        for statement, made in self.bindings.imports.items():
            for alias in (alias for alias in made if made[alias] == binding and binding.local):
                if parents[parents[statement]] is self.tree.module:
                    module = getattr(statement, "module", None)
                    plain = code_of(alias.with_changes(comma=cst.MaybeSentinel.DEFAULT))
                    return (f"from {code_of(module)} " if module else "") + f"import {plain}"
        return None

    def spell(self, name: str, reference: Reference | None = None) -> cst.BaseExpression:
        """Return an expression for a canonical name, through the same import where possible."""
        if api.is_within(name, "inline"):
            helper, dot, rest = ("_" + name.removeprefix("inline.")).partition(".")
            self.effects.helpers[helper] = None
            return dotted(self.helper_name(helper) + dot + rest)
        self.needs(name)
        if reference and (text := self._through(reference, name)):
            self.effects.kept_uses[reference.binding.clause] += 1
            return dotted(text)
        module = self._module_of(name)
        return dotted(self.local_name(module) + name.removeprefix(module) if module else name)

    def _module_of(self, name: str) -> str | None:
        """Return the module to import for a name. A built-in needs none."""
        if api.is_within(name, *api.PRIVATE):
            return api.private_module(name)
        if module := next((m for m in (self.root, *_LOCAL_NAMES) if api.is_within(name, m)), None):
            return module
        if "." not in name:
            return name if libraries.imported_name(name) or name in _PLAIN_MODULES else None
        return None if name.startswith("str.") else name.rpartition(".")[0]

    def _through(self, reference: Reference, name: str) -> str | None:
        binding = reference.binding
        home = self.home(binding)
        if not home or not api.is_within(name, home):
            return None
        if binding == Binding("tf", "tf") and not self.plan.is_native:
            return None
        if api.is_within(name, *api.PRIVATE) and not api.is_within(home, *api.PRIVATE):
            return None  # TensorFlow deletes its attribute `python`
        rest = name.removeprefix(home)
        if not api.is_framework(binding.name) and binding.name != "np" and rest.count(".") > 1:
            return None  # a submodule, which needs an import of its own
        if binding.local:
            return binding.local + rest
        # TensorFlow's star import would bring many new names too, such as `math` and `random`.
        return rest[1:] if "keras" in binding.name and rest.count(".") == 1 else None

    def local_name(self, module: str) -> str:
        """Return the name under which a module is, or will be, imported."""
        for binding in self._imported:
            if binding.name in ("tf", "tfa", "keras", module) and self.home(binding) == module:
                self.effects.kept_uses[binding.clause] += 1
                return binding.local
        is_private = api.is_within(module, *api.PRIVATE)
        if module in self.effects.modules or not (is_private or module in _LOCAL_NAMES):
            return self.effects.modules.setdefault(module, module)
        taken = self.tree.bound_names | set(self.effects.modules.values())
        choices = _LOCAL_NAMES.get(module, (module.rpartition(".")[2],))
        local = next((choice for choice in choices if choice not in taken), choices[-1])
        while local in taken:
            local += "_"
        self.effects.modules[module] = local
        return local

    def tf(self, name: str) -> cst.BaseExpression:
        """Spell a function that is the same on both targets, such as ``stop_gradient``."""
        return self.spell(f"{self.root}.{name}")

    @cached_property
    def tensor_scopes(self) -> set[object]:
        """Return the functions, and the module level, that mention TensorFlow."""
        references = self.bindings.references.items()
        return {self.tree.scope(node) for node, ref in references if api.is_within(ref.name, "tf")}

    @cached_property
    def divides_integer_tensors(self) -> bool:
        """This is a sign of Python 2: in Python 3 it gives float64, which few programs want."""
        operations = self.tree.all(cst.BinaryOperation)
        quotients = (self.values.of(o) for o in operations if isinstance(o.operator, cst.Divide))
        return any((value.form, value.dtype) == ("tensor", "int") for value in quotients)

    @cached_property
    def observed_divisions(self) -> dict[cst.CSTNode, bool | None]:
        """Tell of each `/` that a run reached whether it ever divided two integers."""
        if not self.plan.divisions:
            return {}
        nodes = [*self.tree.all(cst.BinaryOperation), *self.tree.all(cst.AugAssign)]
        divisors = {
            node: self.tree.start(
                node.right if isinstance(node, cst.BinaryOperation) else node.value
            )
            for node in nodes
            if isinstance(node, cst.BinaryOperation | cst.AugAssign)
            and isinstance(node.operator, cst.Divide | cst.DivideAssign)
        }
        ordered = sorted(divisors, key=lambda node: (divisors[node].line, divisors[node].column))
        is_whole = len(ordered) == len(self.plan.divisions)
        return dict(zip(ordered, self.plan.divisions, strict=True)) if is_whole else {}

    def may_edit_member(self, member: cst.Attribute, owners: tuple[str, ...], edit: str) -> bool:
        """Tell whether a member belongs to an object from one of these packages; report a doubt."""
        origin, name = self.receivers.origin(member.value), member.attr.value
        if origin is not None:
            return api.is_within(origin, *owners)
        is_shared = name in self.plan.habits.own_members
        outcome = (
            f"the project has a .{name} of its own, so it is left; if it is the library's, {edit}"
            if is_shared
            else "it is taken for the library's; undo the change if it is not"
        )
        message = f"the owner of .{name} is not known, and {outcome}"
        self.report(member, "check", "unknown-receiver", message)
        return not is_shared

    def is_builtin(self, node: cst.BaseExpression) -> bool:
        is_unbound = isinstance(node, cst.Name) and not self.tree.assignments(node)
        return is_unbound and node not in self.bindings.references
