"""What the rules know about the file, and how they name things and report."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import libcst as cst

from . import api
from .api import COMPAT, V2, Versions
from .bindings import Binding, Bindings, Reference
from .findings import Level
from .project import Plan
from .survey import Survey
from .tree import Tree, dotted
from .values import Values, argument_of

ADDONS = "tf_optzoo.addons"
_KEPT_ADDONS = ("tfa.optimizers", "tfa.callbacks.AverageModelCheckpoint", "tfa.register_all")
# The local names to try when a module has to be imported.
_LOCAL_NAMES = {
    COMPAT: ("tf", "tf_v1"),
    "tf": ("tf", "tensorflow"),
    "tf_slim": ("slim", "tf_slim"),
    ADDONS: ("tfa", "addons"),
    "keras": ("keras",),
    "np": ("np", "numpy"),
    "sys": ("sys",),
}


@dataclass
class Effects:
    """Everything that rules ask for beside their edit. A trial rewrite gets its own."""

    findings: list[tuple[cst.CSTNode, Level, str, str]] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)  # canonical name to local name
    helpers: dict[str, None] = field(default_factory=dict)
    kept_uses: Counter[cst.CSTNode | None] = field(default_factory=Counter)
    needs_pragma: bool = False

    def absorb(self, other: "Effects") -> None:
        self.findings += other.findings
        self.modules |= other.modules
        self.helpers |= other.helpers
        self.kept_uses.update(other.kept_uses)
        self.needs_pragma |= other.needs_pragma


class Context:
    def __init__(self, code: str, survey: Survey, plan: Plan, has_true_division: bool) -> None:
        self.code = code
        self.survey = survey
        self.plan = plan
        self.tree = Tree(code)
        self.bindings = Bindings(self.tree)
        # Most 0.x code ran on Python 2, and much of it parses as Python 3 too.
        assumes_python2 = plan.may_be_python2 and plan.versions == {api.V0}
        self.has_classic_division = (plan.is_python2 or assumes_python2) and not has_true_division
        self.may_have_classic_division = plan.may_be_python2 and not has_true_division
        self.values = Values(self.tree, self.bindings, self.has_classic_division)
        self.effects = Effects()
        self.root = "tf" if plan.is_native else COMPAT
        names = [reference.name for reference in self.bindings.references.values()]
        self._uses_only_addons_optimizers = all(
            api.is_within(name, *_KEPT_ADDONS) for name in names if api.is_within(name, "tfa")
        )
        self._imported = [
            binding
            for statement, made in self.bindings.imports.items()
            for binding in made
            if binding.local and self.tree.scope(statement) is self.tree.scope(self.tree.module)
        ]

    def report(self, node: cst.CSTNode, level: Level, code: str, message: str) -> None:
        self.effects.findings.append((node, level, code, message))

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

    def successor(self, name: str, versions: Versions, native: bool) -> str | None:
        """Return today's canonical name for an old one, or None if it has no heir."""
        if api.is_within(name, "np"):
            return api.table("renames")["numpy"].get(name, name)
        if api.is_within(name, "tfa"):
            has_heir = self._uses_only_addons_optimizers and name == "tfa"
            has_heir |= api.is_within(name, *_KEPT_ADDONS) or name == "tfa.callbacks"
            return ADDONS + name.removeprefix("tfa") if has_heir else None
        if self.uses_keras3_for(name):
            name = api.keras3_name(name)
        if api.is_within(name, "keras"):
            return name
        is_explicit = api.is_within(name, COMPAT)
        is_current = is_explicit or (native and V2 in versions)
        if is_current and api.exists_today(name):
            return name
        public = api.public_name(api.without_compat(name))
        symbol = api.symbol_of(public)
        if heir := api.destination(symbol, native and not is_explicit):
            heir += public.removeprefix(symbol)
            return None if api.is_lost(public, heir) else heir
        return name if api.is_within(name, "tf.python") and api.exists_today(name) else None

    def uses_keras3_for(self, name: str) -> bool:
        is_bundled = api.is_within(name, "tf.keras", "tf.python.keras", "tf.optimizers")
        is_keras3 = self.plan.is_native and not self.plan.uses_legacy_keras
        return api.is_within(name, "keras") or (is_bundled and is_keras3)

    def home(self, binding: Binding) -> str | None:
        """Return what a local name stands for once its import or assignment is ported."""
        is_private_module = api.kind(binding.name, V2) == "module" and ".python." in binding.name
        if is_private_module and api.public_name(binding.name) == binding.name:
            return binding.name
        return self.successor(binding.name, self.plan.versions, self.plan.is_native)

    def spell(self, name: str, reference: Reference | None = None) -> cst.BaseExpression:
        """Return an expression for a canonical name, through the same import where possible."""
        if api.is_within(name, "inline"):
            self.effects.helpers[name.removeprefix("inline.")] = None
            return cst.Name("_" + name.removeprefix("inline."))
        if reference and (text := self._through(reference, name)):
            self.effects.kept_uses[reference.binding.alias] += 1
            return dotted(text)
        module = next((m for m in (self.root, *_LOCAL_NAMES) if api.is_within(name, m)), None)
        return dotted(self.local_name(module) + name.removeprefix(module) if module else name)

    def _through(self, reference: Reference, name: str) -> str | None:
        binding = reference.binding
        home = self.home(binding)
        if not home or not api.is_within(name, home):
            return None
        if binding == Binding("tf", "tf") and not self.plan.is_native:
            return None
        # A star import would bring today's many new names too, such as `math` and `random`.
        return binding.local + name.removeprefix(home) if binding.local else None

    def local_name(self, module: str) -> str:
        """Return the name under which a module is, or will be, imported."""
        for binding in self._imported:
            if self.home(binding) == module and binding.name in ("tf", "tfa", module):
                self.effects.kept_uses[binding.alias] += 1
                return binding.local
        taken = self.tree.bound_names | set(self.effects.modules.values())
        if module == "sys" or module in self.effects.modules:
            return self.effects.modules.setdefault(module, module)
        local = next((n for n in _LOCAL_NAMES[module] if n not in taken), _LOCAL_NAMES[module][-1])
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

    def mentions(self, name: str) -> bool:
        return any(reference.name == name for reference in self.bindings.references.values())

    @cached_property
    def has_scope_initializer(self) -> bool:
        return any(
            self.values.function_name(call) == "variable_scope"
            and argument_of(call, None, "initializer")
            for call in self.tree.all(cst.Call)
        )
