"""Carry the resolver's results over to the LibCST tree that is rewritten."""

import ast
from collections import Counter
from collections.abc import Collection

import libcst as cst

from .names import FLAG_VALUES, Binding, Names, Reference
from .tree import Tree

Import = cst.Import | cst.ImportFrom


def _root(node: ast.expr) -> ast.Name:
    while isinstance(node, ast.Attribute):
        node = node.value
    assert isinstance(node, ast.Name)
    return node


class Bindings:
    def __init__(self, tree: Tree, names: Names, code: str) -> None:
        self._tree = tree
        self._lines = code.split("\n")
        self.is_guarded = names.is_guarded
        self.references: dict[cst.BaseExpression, Reference] = {}
        self._aliases = {self._place(target) for target in names.aliases()}
        self._place_references({_root(node): found for node, found in names.references().items()})
        self.use_counts = Counter(found.binding.clause for found in self.references.values())

        followed = {binding.clause: (binding, path) for binding, path in names.imports.values()}
        statements: list[Import] = [*tree.all(cst.Import), *tree.all(cst.ImportFrom)]
        clauses = [
            (statement, clause)
            for statement in sorted(statements, key=tree.order.__getitem__)
            for clause in (
                [statement.names]
                if isinstance(statement.names, cst.ImportStar)
                else statement.names
            )
        ]
        self.imports: dict[Import, dict[cst.CSTNode, Binding]] = {}
        self.paths: dict[Binding, str] = {}  # `import a.b` binds `a`, and has the path `a.b`
        for index, (statement, clause) in enumerate(clauses):
            if index in followed:
                binding, self.paths[binding] = followed[index]
                self.imports.setdefault(statement, {})[clause] = binding

    def forget_within(self, statements: Collection[cst.CSTNode]) -> None:
        for known in (self.references, self.imports) if statements else ():
            for node in list(known):
                if any(outer in statements for outer in self._tree.ancestors(node)):
                    del known[node]  # type: ignore[arg-type]

    def follows(self, target: cst.CSTNode) -> bool:
        """Tell whether the uses of an assignment's target are known as references."""
        if not isinstance(target, cst.Name):
            return False
        start = self._tree.start(target)
        is_attribute = isinstance(self._tree.scope(target), cst.metadata.ClassScope)
        return (start.line, start.column) in self._aliases and not is_attribute

    def _place(self, node: ast.expr) -> tuple[int, int]:
        """``ast`` counts columns in bytes, and LibCST in characters."""
        line = self._lines[node.lineno - 1].encode(errors="surrogatepass")
        return node.lineno, len(line[: node.col_offset].decode(errors="replace"))

    def _place_references(self, roots: dict[ast.Name, Reference]) -> None:
        tree = self._tree
        at_place = {self._place(root): found for root, found in roots.items()}
        # In a formatted string of several lines, Python 3.11 gets only the line right.
        on_line = {(root.lineno, root.id): found for root, found in roots.items()}
        wanted = {root.id for root in roots}
        for name in tree.all(cst.Name):
            parent = tree.parents[name]
            is_label = isinstance(parent, cst.Attribute | cst.Arg) and parent.value is not name
            if name.value not in wanted or is_label:
                continue
            start = tree.start(name)
            found = at_place.get((start.line, start.column))
            if not found and any(isinstance(a, cst.FormattedString) for a in tree.ancestors(name)):
                found = on_line.get((start.line, name.value))
            if found:
                node: cst.BaseExpression = name
                while isinstance(outer := tree.parents[node], cst.Attribute):
                    if outer.attr.value == FLAG_VALUES:
                        break
                    node = outer
                self.references[node] = found
