"""The one pass over a file's expressions, which the tables and all the rules share."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import libcst as cst

from ..analysis import evidence
from ..analysis.names import Reference
from ..analysis.tree import call_of, code_of
from ..catalog import api, libraries
from ..catalog.api import COMPAT, V0, V1, V2
from ..planning.project import describe
from .calls import Call, NoEquivalentError, report_rename, respell
from .context import Context, Effects
from .rule import CallRule, NodeEdit, NodeRule, Rule

_PASSED = api.table("renames")["passed_as_values"]
_MAY_NOT_RUN = (cst.FunctionDef, cst.If)


def report_missing(context: Context, node: cst.CSTNode, name: str) -> None:
    is_expected = context.bindings.is_guarded(context.tree.start(node).line)
    if not (is_expected and V2 in context.plan.versions):
        name = api.without_compat(name)
        advice = api.advice(api.public_name(name).replace("tf_slim", "tf.contrib"))
        context.report(node, "manual", "removed", f"{name} is gone. {advice}")


def _was_renamed(name: str, target: str) -> bool:
    """Tell whether a function has a successor with another ``__name__``."""
    old = name.rpartition(".")[2]
    is_function = name in api.table("renames")["functions"] and not api.was_module(name)
    is_function &= old.islower() and bool(api.old_signature(name, V0))
    return is_function and (not target.endswith("." + old) or api.is_within(target, "inline"))


def _outline(node: cst.BaseExpression) -> ast.expr:
    """Return an argument as ``ast``, in which the tests of shape are written."""
    is_opaque = isinstance(node, cst.Call | cst.Subscript)
    return ast.Constant(None) if is_opaque else ast.parse(f"({code_of(node)})", mode="eval").body


class Rewriter(cst.CSTTransformer):
    def __init__(self, context: Context, rules: Sequence[Rule]) -> None:
        super().__init__()
        self._context = context
        self._references: dict[cst.CSTNode, Reference] = {
            node: reference
            for node, reference in context.bindings.references.items()
            if api.is_framework(reference.name) or libraries.needs_a_look(reference.name)
        }
        for use, reference in context.bindings.references.items():
            context.effects.kept_uses[reference.binding.clause] += use not in self._references
        self._removed: set[cst.CSTNode] = set()
        self._late_imports: dict[cst.CSTNode, dict[str, None]] = defaultdict(dict)  # by line
        self._call_rules = [rule for rule in rules if isinstance(rule, CallRule)]
        self._rules: dict[cst.CSTNode, list[NodeEdit]] = defaultdict(list)
        for rule in (rule for rule in rules if isinstance(rule, NodeRule)):
            for node_type in rule.types:
                for node in filter(rule.when, context.tree.all(node_type)):
                    self._rules[node].append(rule.edit)
        # Only the paths that lead to work are walked.
        self._on_path: set[cst.CSTNode] = set()
        for node in (*self._references, *self._rules):
            for ancestor in context.tree.ancestors(node):
                if ancestor in self._on_path:
                    break
                self._on_path.add(ancestor)
        self._on_path -= context.helper_nodes

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node in self._on_path and node not in self._references

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        """Skip LibCST's look-up of a method for each field."""

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        """Skip LibCST's look-up of a method for each field."""

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if original_node in self._removed:
            return cst.RemoveFromParent()
        if original_node in self._references:
            updated_node = self._port_reference(original_node)
        elif isinstance(original_node, cst.Call) and original_node.func in self._references:
            updated_node = self._port_call(original_node, updated_node)
        for rule in self._rules.get(original_node, ()):
            if type(updated_node) is type(original_node):
                updated_node = rule(self._context, original_node, updated_node)
        if sources := self._late_imports.get(original_node):
            return cst.FlattenSentinel([*map(cst.parse_statement, sources), updated_node])
        return updated_node

    def _leave_alone(self, node: cst.CSTNode, reference: Reference) -> None:
        """Report a name that is gone, and import it only where it is used, if that may never be."""
        context, binding = self._context, reference.binding
        report_missing(context, node, reference.name)
        around = list(context.tree.ancestors(node))
        line = next((a for a in around if isinstance(a, cst.SimpleStatementLine)), None)
        source = context.top_import_of(binding)
        can_move = not context.home(binding) and binding.local not in context.plan.shared_names
        if line and source and can_move and any(isinstance(a, _MAY_NOT_RUN) for a in around):
            self._late_imports[line][source] = None
        else:
            context.effects.kept_uses[binding.clause] += 1

    def _port_reference(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """Port a name that is not being called."""
        context, reference = self._context, self._references[node]
        parent, versions = context.tree.parents[node], context.versions_at(node)
        if isinstance(parent, cst.Call) and parent.func is node:
            return node
        name, aliases = api.public_name(reference.name), context.tree.targets_of(node)
        is_followed = bool(aliases) and all(map(context.bindings.follows, aliases))
        # Without a call there are no arguments to fit, so only the old function will do.
        is_opaque = V2 not in versions and not is_followed
        native = context.plan.is_native and not (is_opaque and self._needs_fitting(name, node))
        target = context.successors.of(reference.name, versions, native)
        if target is None and is_followed and self._is_spent_alias(node):
            context.report(node, "changed", "import", f"no use of {name} needs this alias now")
            if self._can_remove(parent):
                self._removed.add(parent)
                return node
            # Another module imports the name, or the statement has more to do.
            return call_of(context.spell("types.ModuleType"), cst.SimpleString(f'"{name}"'))
        if target is None:
            self._leave_alone(node, reference)
            return node
        if is_opaque and V0 in versions and self._changed_since_v0(name):
            message = f"{name} is passed around, and its arguments or numbers changed after 0.12"
            if versions == {V0} and (adapter := api.table("renames")["passed_in_0.12"].get(name)):
                context.report(node, "changed", "indirect-call", f"{message}; this keeps them")
                return respell(context, node, reference, adapter)
            context.report(node, "check", "indirect-call", f"{message}; port its callers by hand")
        report_rename(context, node, reference, target)
        ported = respell(context, node, reference, target)
        is_argument = isinstance(parent, cst.Arg | cst.Param)
        if (
            name in _PASSED["became_classes"]
            and V0 in versions
            and V2 not in versions
            and is_argument
        ):
            context.report(node, "changed", "arguments", f"{name} is a class now, so it is called")
            return call_of(ported)
        if is_opaque and context.plan.habits.reads_function_names and _was_renamed(name, target):
            old = name.rpartition(".")[2]
            message = f"the project reads the names of functions, so this one is still called {old}"
            context.report(node, "changed", "indirect-call", message)
            return call_of(context.spell("inline.named"), ported, cst.SimpleString(f'"{old}"'))
        return ported

    def _is_spent_alias(self, node: cst.CSTNode) -> bool:
        """Tell whether an alias is of a module that is gone, and each of its uses is ported."""
        context, name = self._context, self._references[node].name
        aliases = context.tree.targets_of(node)
        if not aliases or not all(map(context.bindings.follows, aliases)):
            return False
        local_names = set(map(code_of, aliases))
        return api.was_module(api.public_name(name)) and all(
            context.successors.of(found.name, context.versions_at(use), False)
            or (found.name != name and self._is_spent_alias(use))
            for use, found in self._references.items()
            if found.binding.local in local_names and found.binding.name == name
        )

    def _can_remove(self, statement: cst.CSTNode) -> bool:
        context = self._context
        return (
            isinstance(statement, cst.Assign)
            and not any(code_of(t.target) in context.plan.shared_names for t in statement.targets)
            and "#" not in code_of(context.tree.parents[statement])
            and "__all__" not in context.tree.bound_names
        )

    def _needs_fitting(self, name: str, node: cst.BaseExpression) -> bool:
        target = api.destination(name, True) or ""
        old, new = api.old_signature(name, V1), api.signature(target, V2)
        if not old or not new or name in _PASSED["became_classes"]:
            return False
        parent = self._context.tree.parents[node]
        outer = self._context.tree.parents.get(parent)
        is_partial = isinstance(outer, cst.Call) and code_of(outer.func).endswith("partial")
        keywords = [a.keyword.value for a in outer.args if a.keyword] if is_partial else []  # type: ignore[union-attr]
        return (
            any(name in rule.names for rule in self._call_rules)
            or name in _PASSED["changed_after_1.15"]
            or not new.defaults.keys() >= set(keywords)
        )

    @staticmethod
    def _changed_since_v0(name: str) -> bool:
        return name in (
            *evidence.SHAPE_TESTS,
            *evidence.NAMING_TESTS,
            *_PASSED["changed_after_0.12"],
        )

    def _call_versions(self, node: cst.Call, reference: Reference) -> api.Versions:
        """Return the versions that this call may have been written for."""
        if api.is_within(reference.name, COMPAT):
            return frozenset({V1})
        if not api.is_within(reference.name, "tf"):
            return frozenset({max(self._context.plan.versions)})
        name, around = api.public_name(reference.name), self._context.versions_at(node)
        if (
            V2 in around
            and api.is_within(reference.name, *api.PRIVATE, "tf.compat.v2")
            and api.exists_today(reference.name)
        ):
            return frozenset({V2})
        plain = [a for a in node.args if not a.keyword and not a.star]
        keywords = [a.keyword.value for a in node.args if a.keyword]
        possible = evidence.name_versions(name)
        if len(plain) + len(keywords) == len(node.args):
            possible = evidence.accepting_versions(name, len(plain), keywords)
        if name in evidence.SHAPE_TESTS and (
            name not in evidence.ONLY_TELLING_IN_V0 or V0 in around
        ):
            written = [argument.value for argument in plain]
            for values in (map(self._context.values.definition, written), written):
                shapes = evidence.shape_versions(name, [_outline(value) for value in values])
                possible = evidence.narrow(possible, shapes)
        if name in evidence.NAMING_TESTS and V0 not in around and V2 in possible:
            # 1.x took only keywords here, so this is 0.12's order or TensorFlow 2's.
            named = evidence.NAMING_TESTS[name]([_outline(argument.value) for argument in plain])
            return evidence.narrow(possible, around, named)
        if V2 not in around:
            possible = evidence.narrow(possible, api.OLD_VERSIONS)
        return evidence.narrow(possible, around)

    def _read(self, nodes: tuple[cst.Call, cst.Call], version: str) -> tuple[Call, Effects]:
        """Port a call as one version meant it, keeping the side effects apart."""
        context, reference = self._context, self._references[nodes[0].func]
        outer = context.effects
        can_be_native = context.plan.is_native and not api.is_within(reference.name, COMPAT)
        for native in (True, False) if can_be_native else (False,):
            context.effects = Effects(modules=dict(outer.modules), setups=dict(outer.setups))
            call = Call(context, nodes, reference, version, native)
            call.native &= not api.is_within(call.target or "", COMPAT) or call.name == "tf.div"
            try:
                for rule in self._call_rules if call.target else ():
                    if call.name in rule.names or not rule.names:
                        rule.edit(call)
                call.fit()
                break
            except NoEquivalentError as error:
                if not native:
                    call.report("manual", "arguments", f"port {call.name} by hand: {error}")
        effects, context.effects = context.effects, outer
        return call, effects

    def _port_call(self, original: cst.Call, updated: cst.Call) -> cst.Call:
        context, reference = self._context, self._references[original.func]
        versions = self._call_versions(original, reference)
        # The newest reading is the one that leaves the call as it runs today.
        readings = [self._read((original, updated), v) for v in sorted(versions, reverse=True)]
        call, effects = readings[0]
        if call.target is None:
            self._leave_alone(original, reference)
            return updated
        is_ambiguous = len(readings) > 1 and api.is_within(reference.name, "tf")
        if is_ambiguous and any(not call.agrees_with(other) for other, _ in readings[1:]):
            message = (
                f"{call.name} depends on the version, which may be {describe(versions)}; "
                f"it was read as {call.version}, so pass --from if that is wrong"
            )
            context.report(original, "check", "ambiguous-version", message)
        elif is_ambiguous and call.version != V2:
            effects.notes += (
                n for _, other in readings[1:] for n in other.notes if n.level == "check"
            )
        context.effects.absorb(effects)
        return call.build()
