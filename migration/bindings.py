"""Follow imports and aliases, to give each reference its canonical name."""

from collections import Counter
from dataclasses import dataclass

import libcst as cst
from libcst.metadata import Assignment

from . import api
from .tree import Tree, code_of


@dataclass(frozen=True)
class Binding:
    """A local name, and the canonical name that it stands for."""

    local: str  # empty for a star import
    name: str
    alias: cst.CSTNode | None = None  # the clause of the import that made it


@dataclass(frozen=True)
class Reference:
    name: str
    binding: Binding


def import_bindings(statement: cst.Import | cst.ImportFrom) -> list[Binding]:
    """Return the bindings that an import makes to the packages that the tool follows."""
    if isinstance(statement, cst.Import):
        found = []
        for alias in statement.names:
            path = alias.evaluated_name
            bound = path if alias.asname else path.partition(".")[0]
            if name := api.imported_name(bound):
                found.append(Binding(alias.evaluated_alias or bound, name, alias))
        return found
    is_absolute = statement.module is not None and not statement.relative
    module = api.imported_name(code_of(statement.module)) if is_absolute else None  # type: ignore[arg-type]
    if module is None:
        return []
    if isinstance(statement.names, cst.ImportStar):
        return [Binding("", module, statement.names)]
    return [
        Binding(
            alias.evaluated_alias or alias.evaluated_name, f"{module}.{alias.evaluated_name}", alias
        )
        for alias in statement.names
    ]


class Bindings:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        statements: list[cst.Import | cst.ImportFrom] = [
            *tree.all(cst.Import),
            *tree.all(cst.ImportFrom),
        ]
        self.imports = {
            statement: found
            for statement in sorted(statements, key=tree.order.__getitem__)
            if (found := import_bindings(statement))
        }
        imported = [binding for found in self.imports.values() for binding in found]
        self._stars = [b for b in imported if not b.local and api.is_within(b.name, "tf")]
        self._candidates = {"tf", *(binding.local for binding in imported)}
        self._cache: dict[tuple[object, str], Binding | None] = {}
        self._find_aliases()
        self.references = self._find_references()
        self.use_counts = Counter(found.binding.alias for found in self.references.values())

    def follows(self, target: cst.CSTNode) -> bool:
        """Tell whether the uses of an assignment's target are known as references."""
        return isinstance(target, cst.Name) and self._binding_of(target) is not None

    def _find_aliases(self) -> None:
        for statement in self._tree.all(cst.Assign):
            root = statement.value
            while isinstance(root, cst.Attribute):
                root = root.value
            if isinstance(root, cst.Name) and root.value in self._candidates:
                targets = (target.target for target in statement.targets)
                self._candidates.update(t.value for t in targets if isinstance(t, cst.Name))

    def _find_references(self) -> dict[cst.BaseExpression, Reference]:
        """Map the longest dotted expression over each followed name to what it means."""
        found: dict[cst.BaseExpression, Reference] = {}
        for root in self._tree.all(cst.Name):
            if (root.value not in self._candidates and not self._stars) or self._in_import(root):
                continue
            if not self._tree.is_read(root) or not (binding := self._binding_of(root)):
                continue
            node: cst.BaseExpression = root
            name = binding.name if binding.local else f"{binding.name}.{root.value}"
            while isinstance(parent := self._tree.parents[node], cst.Attribute):
                node, name = parent, f"{name}.{parent.attr.value}"
            found[node] = Reference(name, binding)
        return found

    def _in_import(self, node: cst.CSTNode) -> bool:
        outer = (a for a in self._tree.ancestors(node) if not isinstance(a, cst.Attribute))
        return isinstance(next(outer), cst.ImportAlias | cst.AsName | cst.ImportFrom)

    def _binding_of(self, root: cst.Name) -> Binding | None:
        key = (self._tree.scope(root), root.value)
        if key not in self._cache:
            self._cache[key] = None  # ends the recursion of `tf = tf.compat.v1`
            self._cache[key] = self._look_up(root)
        return self._cache[key]

    def _look_up(self, root: cst.Name) -> Binding | None:
        assignments = self._tree.assignments(root)
        if not assignments:
            for star in self._stars:
                name = api.public_name(api.without_compat(f"{star.name}.{root.value}"))
                if root.value != "print" and any(api.kind(name, v) for v in api.ANY_VERSION):
                    return star
            plain = (b for found in self.imports.values() for b in found if b.local == root.value)
            # A `tf` that nothing here binds came with a star import, or from an earlier cell.
            return next(plain, Binding("tf", "tf") if root.value == "tf" else None)
        found = [self._binding_from(assignment) for assignment in assignments]
        imported = [binding for binding in found if binding and binding.alias]
        if imported:
            is_compat = any(
                code_of(value).endswith("compat.v1")
                for assignment in assignments
                if (value := self._alias_value(assignment))
            )
            on_compat = (binding for binding in imported if binding.name == api.COMPAT)
            return Binding(root.value, api.COMPAT) if is_compat else next(on_compat, imported[0])
        heirs = {binding and api.destination(binding.name, False) for binding in found}
        return found[0] if all(found) and len(heirs) == 1 else None

    def _alias_value(self, assignment: Assignment) -> cst.BaseExpression | None:
        is_name = isinstance(assignment.node, cst.Name)
        return self._tree.assigned_value(assignment.node) if is_name else None

    def _binding_from(self, assignment: Assignment) -> Binding | None:
        if isinstance(assignment.node, cst.Import | cst.ImportFrom):
            made = self.imports.get(assignment.node, [])
            return next((binding for binding in made if binding.local == assignment.name), None)
        value, suffix = self._alias_value(assignment), ""
        while isinstance(value, cst.Attribute):
            suffix = f".{value.attr.value}{suffix}"
            value = value.value
        origin = self._binding_of(value) if isinstance(value, cst.Name) else None
        return Binding(assignment.name, origin.name + suffix) if origin and origin.local else None
