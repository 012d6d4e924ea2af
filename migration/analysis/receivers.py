"""Find what made the object whose member is used."""

from collections.abc import Sequence

import libcst as cst

from ..catalog import api
from .bindings import Bindings
from .names import OWN
from .tree import Tree
from .values import Values

_PACKAGE_OF_FORM = {"tensor": "tf", "tensor_array": "tf", "sparse": "tf", "array": "np"}
_MAX_STEPS = 8


class Receivers:
    def __init__(self, tree: Tree, bindings: Bindings, values: Values) -> None:
        self._tree = tree
        self._references = bindings.references
        self._values = values

    def origin(self, node: cst.BaseExpression, steps: int = _MAX_STEPS) -> str | None:
        """Return the canonical name behind a value, OWN if no library's is, or None if unknown."""
        if name := self.name_of(node):
            return name
        if sources := self._values.sources(node) if steps else []:
            origins = {self.origin(source, steps - 1) if source else None for source in sources}
            found = origins.pop() if len(origins) == 1 else None
        elif isinstance(node, cst.Call):
            found = self.name_of(node.func) or self._defined(node.func, steps)
        else:
            found = self._defined(node, steps)
        return _PACKAGE_OF_FORM.get(self._values.of(node).form or "") if found is None else found

    def root(self, node: cst.BaseExpression, steps: int = 4 * _MAX_STEPS) -> str | None:
        """Return the library's name at the start of a chain of members, calls and items."""
        if (name := self.name_of(node)) or not steps:
            return name
        sources = self._values.sources(node)
        if isinstance(node, cst.Name):
            holders = (self._tree.parents[made.node] for made in self._values.reaching(node))
            items = (self._tree.parents[h] for h in holders if isinstance(h, cst.AsName))
            sources += [item.item for item in items if isinstance(item, cst.WithItem)]
        if sources:
            # In `frame = frame.drop(...)`, the first value says what the name holds.
            return self.root(sources[0], steps - 1) if sources[0] else None
        if isinstance(node, cst.Call):
            return self.root(node.func, steps - 1)
        is_part = isinstance(node, cst.Attribute | cst.Subscript)
        return self.root(node.value, steps - 1) if is_part else None  # type: ignore[attr-defined]

    def name_of(self, node: cst.CSTNode) -> str | None:
        """Return the canonical name of a reference, or of the start of one."""
        if node in self._references:
            return self._references[node].name  # type: ignore[index]
        outer = self._tree.parents.get(node)
        whole = isinstance(outer, cst.Attribute) and outer.value is node and self.name_of(outer)
        return whole.rpartition(".")[0] if whole else None

    def _defined(self, node: cst.BaseExpression, steps: int) -> str | None:
        """Judge a name that a class statement or an import binds, or ``self``."""
        if not isinstance(node, cst.Name) or not steps:
            return None
        made: Sequence[cst.CSTNode] = [
            assignment.node for assignment in self._tree.assignments(node)
        ]
        if node.value == "self":
            made = [a for a in self._tree.ancestors(node) if isinstance(a, cst.ClassDef)][:1]
        match made:
            case [cst.Import()]:
                return OWN
            case [cst.ClassDef(bases=bases)]:
                found = [
                    self.origin(base.value, steps - 1)
                    for base in bases
                    if getattr(base.value, "value", "") != "object"
                ]
                inherited = next((name for name in found if name and api.is_framework(name)), None)
                return inherited or next((name for name in found if name != OWN), OWN)
        return None
