"""Port the import statements, and add those that the rules and the target need."""

import builtins
from typing import Any

import libcst as cst

from ..analysis.names import Binding
from ..analysis.survey import LEGACY_KERAS
from ..analysis.tree import code_of, dotted
from ..catalog import api
from ..catalog.api import COMPAT
from .additions import helper_statements, with_additions
from .calls import ESTIMATOR_MESSAGE
from .context import Context
from .rewriter import report_missing
from .successors import ADDONS

_IMPORT_PATHS = {canonical: package for package, canonical in api.FRAMEWORKS.items()}
_IMPORT_PATHS["np"] = "numpy"
# Modules that can follow `from`. Deeper ones are often loaded lazily, and cannot.
_PACKAGES = ("tf.keras", f"{COMPAT}.keras", "tf.python")

Import = cst.Import | cst.ImportFrom
Statements = list[cst.BaseSmallStatement]


def _small(code: str) -> cst.BaseSmallStatement:
    return cst.ensure_type(cst.parse_statement(code), cst.SimpleStatementLine).body[0]


def _path(name: str) -> str:
    package, dot, rest = name.partition(".")
    return _IMPORT_PATHS.get(package, package) + dot + rest


def _import_as(name: str, local: str) -> cst.BaseSmallStatement:
    if api.is_within(name, *api.PRIVATE):
        package, _, last = _path(name).rpartition(".")
        return _small(f"from {package} import {last}" + f" as {local}" * (local != last))
    return _small(f"import {_path(name)}" + (f" as {local}" if local != _path(name) else ""))


def _is_framework(binding: Binding) -> bool:
    return api.is_framework(binding.name)


def _without_last_comma(statement: Import, aliases: list[cst.ImportAlias]) -> Import:
    if not getattr(statement, "lpar", None):
        aliases[-1] = aliases[-1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
    return statement.with_changes(names=aliases)


class ImportPorter(cst.CSTTransformer):
    """Runs after the rewriter, which leaves import nodes as the very same objects."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        tree, imports = context.tree, context.bindings.imports
        top = tree.scope(tree.module)
        self._assignments: set[Import] = set()
        self._ported: dict[cst.CSTNode, Statements] = {s: self._port(s) for s in imports}
        self._helpers = helper_statements(context)

        tensorflow = [s for s, made in imports.items() if any(map(_is_framework, made.values()))]
        outermost = [statement for statement in tensorflow if tree.scope(statement) is top]
        self._anchor = outermost[0] if outermost else None
        self._header: Statements = []
        self._add_preamble(outermost, tensorflow)

    def _port(self, statement: Import) -> Statements:
        context = self._context
        bindings = context.bindings.imports[statement]
        if isinstance(statement.names, cst.ImportStar):
            binding = bindings[statement.names]
            home = self._new_home(binding, statement)
            if home in (None, binding.name):
                return [statement]
            if home and "keras" in binding.name:
                context.report(statement, "changed", "import", f"these now come from {_path(home)}")
                context.needs(home)
                return [statement.with_changes(module=dotted(_path(home)))]
            context.report(
                statement, "changed", "import", "names from this import are now spelt out"
            )
            return []
        kept: list[cst.ImportAlias] = []
        moved: dict[str, list[cst.ImportAlias]] = {}
        added: Statements = []
        for alias in statement.names:
            if alias not in bindings:
                kept.append(alias)
                continue
            binding = bindings[alias]
            home = self._new_home(binding, statement)
            if self._is_obsolete(statement, binding, home):
                context.report(statement, "changed", "import", f"{binding.local} is no longer used")
            elif home in (None, binding.name) and self._has_live_path(binding):
                kept.append(alias)
            else:
                added += self._bind(statement, alias, binding, home or binding.name, moved)
        if len(kept) == len(statement.names):
            return [statement]
        remains: Statements = [_without_last_comma(statement, kept)] if kept else []
        for module, aliases in moved.items():
            template = (
                statement
                if isinstance(statement, cst.ImportFrom)
                else cst.ImportFrom(dotted(module), aliases)
            )
            remains.append(
                _without_last_comma(template.with_changes(module=dotted(module)), aliases)
            )
        return remains + added

    def _new_home(self, binding: Binding, statement: Import) -> str | None:
        context = self._context
        home = context.home(binding)
        is_used = context.bindings.use_counts[binding.clause] or not binding.local
        if binding.name.endswith(".optimizers.legacy") and not is_used:
            return binding.name  # Keras 3 has the module, and refuses only its classes.
        if home is None and not self._is_obsolete(statement, binding, home):
            report_missing(context, statement, binding.name)
        return home

    def _is_obsolete(self, statement: Import, binding: Binding, home: str | None) -> bool:
        """Tell whether every use of an old import now goes another way."""
        context = self._context
        if binding.local in context.plan.shared_names or binding.name == "tf":
            return False
        was_used = context.bindings.use_counts[binding.clause] > 0
        is_used = context.effects.kept_uses[binding.clause] > 0
        is_gone = home != binding.name or api.is_within(binding.name, "tf.python")
        is_builtin = home == binding.local != binding.name and hasattr(builtins, binding.local)
        is_inlined = api.is_within(home or "", "inline") or is_builtin
        # Importing a name that is gone fails, even if nothing uses it.
        is_needless = home is None and bool(binding.local) and "__all__" not in context.code
        is_needless &= not context.bindings.is_guarded(context.tree.start(statement).line)
        return is_inlined or (not is_used and ((was_used and is_gone) or is_needless))

    def _has_live_path(self, binding: Binding) -> bool:
        """``import tensorflow.contrib.slim`` binds the package, but must also be found."""
        context, path = self._context, self._context.bindings.paths[binding]
        if path == binding.name or binding.name == "tf":
            return binding.name != "tf" or api.exists_today(path)
        return context.successors.of(path, context.plan.versions, True) == path

    def _bind(
        self,
        statement: Import,
        alias: cst.ImportAlias,
        binding: Binding,
        home: str,
        moved: dict[str, list[cst.ImportAlias]],
    ) -> Statements:
        """Bind the old local name to its new home."""
        context, local = self._context, binding.local
        context.report(statement, "changed", "import", f"{local} now comes from {_path(home)}")
        context.needs(home)
        module, _, last = home.rpartition(".")
        if home in (COMPAT, ADDONS) or not (module or hasattr(builtins, home)):
            return [_import_as(home, local)]
        is_lazy = api.is_within(home, "tf", "inline") and not api.is_within(module, *_PACKAGES)
        is_lazy |= last == "estimator" or home.startswith(f"{COMPAT}.keras.") or not module
        if not is_lazy or (module in ("tf", COMPAT) and last != "estimator"):
            asname = None if last == local else alias.asname or cst.AsName(cst.Name(local))
            if last == local or last != alias.evaluated_name or isinstance(statement, cst.Import):
                alias = alias.with_changes(name=cst.Name(last), asname=asname)
            moved.setdefault(_path(module), []).append(alias)
            return []
        self._assignments.add(statement)
        if api.is_within(api.without_compat(home), "tf.estimator"):
            context.set_up("_restore_estimators", statement, "estimator", ESTIMATOR_MESSAGE)
        return [_small(f"{local} = {code_of(context.spell(home))}")]

    def _root_local(self, statement: Import) -> str | None:
        context = self._context
        for binding in context.bindings.imports[statement].values():
            if binding.local and binding.name in ("tf", COMPAT) and context.home(binding) == COMPAT:
                return binding.local
        return None

    def _add_preamble(self, outermost: list[Import], tensorflow: list[Import]) -> None:
        """Put the Keras switch, the new imports and the v1 switch around the first import."""
        context, plan = self._context, self._context.plan
        imported = (b.name for s in tensorflow for b in context.bindings.imports[s].values())
        uses_tensorflow = COMPAT in context.effects.modules or any(
            api.is_within(name, "tf") or (plan.uses_legacy_keras and api.is_within(name, "keras"))
            for name in (*imported, *context.used_names)
        )
        disables = plan.disables_v2 and uses_tensorflow
        roots = [(s, local) for s in outermost or tensorflow if (local := self._root_local(s))]
        before: Statements = []
        if disables and roots:
            for statement, local in roots[:1] if self._is_unconditional(roots[0][0]) else roots:
                self._ported[statement].append(_small(f"{local}.disable_v2_behavior()"))
        switch = (
            f"{code_of(context.spell(COMPAT))}.disable_v2_behavior()"
            if disables and not roots
            else None
        )
        modules = dict(context.effects.modules)
        if self._assignments and roots and context.root not in modules:
            order = context.tree.order
            if min(map(order.__getitem__, self._assignments)) < order[roots[0][0]]:
                modules[COMPAT] = roots[0][1]
        if plan.uses_legacy_keras and uses_tensorflow:
            context.needs("tf_keras")
        if plan.uses_legacy_keras and uses_tensorflow and LEGACY_KERAS not in context.code:
            before += [] if self._imports_os_first() else [_small("import os")]
            before.append(_small(f'os.environ["{LEGACY_KERAS}"] = "1"'))
            message = f"the project runs on tf_keras, which is Keras 2, for {plan.keras2_reason}"
            context.report(self._anchor or context.tree.module, "changed", "legacy-keras", message)
        late = [m for m in modules if m.startswith(("tf_", "keras", "tf.python"))]
        before += [_import_as(m, local) for m, local in modules.items() if m not in late]
        before += [_small(switch)] if switch else []
        after = [_import_as(module, modules[module]) for module in late]
        if disables:
            message = "the program builds a graph, so TensorFlow 2 behaviour is turned off"
            context.report(self._anchor or context.tree.module, "changed", "graph-mode", message)
        if self._anchor and self._is_unconditional(self._anchor) and self._precedes_all_uses():
            self._ported[self._anchor] = before + self._ported[self._anchor] + after
        else:
            self._header = before + after

    def _precedes_all_uses(self) -> bool:
        """Another library's name may be used, and ported, before TensorFlow is imported."""
        order = self._context.tree.order
        edited = (note.node for note in self._context.effects.notes if note.code == "renamed")
        return bool(self._anchor) and all(order[node] >= order[self._anchor] for node in edited)  # type: ignore[index]

    def _is_unconditional(self, statement: Import) -> bool:
        tree = self._context.tree
        return tree.parents[tree.parents[statement]] is tree.module

    def _imports_os_first(self) -> bool:
        tree = self._context.tree
        if not (
            self._anchor and self._is_unconditional(self._anchor) and self._precedes_all_uses()
        ):
            return False
        return any(
            tree.order[statement] < tree.order[self._anchor]
            and self._is_unconditional(statement)
            and any(alias.evaluated_name == "os" and not alias.asname for alias in statement.names)
            for statement in tree.all(cst.Import)
        )

    def on_visit(self, node: cst.CSTNode) -> bool:
        blocks = (cst.Module, cst.BaseCompoundStatement, cst.IndentedBlock, cst.ExceptHandler)
        return isinstance(node, (*blocks, cst.Else, cst.Finally, cst.MatchCase))

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(original_node, cst.Module):
            return with_additions(
                updated_node, self._context, self._header, self._helpers, bool(self._anchor)
            )
        if not isinstance(original_node, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            return updated_node
        body = [new for old in original_node.body for new in self._ported.get(old, [old])]
        if body == list(original_node.body):
            return updated_node
        if len(original_node.body) > 1 or isinstance(original_node, cst.SimpleStatementSuite):
            plain = [small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for small in body]
            return updated_node.with_changes(body=plain)
        if not body and not original_node.leading_lines and "#" not in code_of(original_node):
            return cst.RemoveFromParent()
        lines = [cst.SimpleStatementLine([small]) for small in body or [cst.Pass()]]
        # The line's comment stays with the import that it was about.
        owner = next((i for i, s in enumerate(body) if "tensorflow" in code_of(s)), 0)
        lines[0] = lines[0].with_changes(leading_lines=original_node.leading_lines)
        lines[owner] = lines[owner].with_changes(
            trailing_whitespace=original_node.trailing_whitespace
        )
        return cst.FlattenSentinel(lines)
