"""The one name resolver: follow imports and aliases, within a module and across a project.

It works on ``ast``, which is far cheaper to build than LibCST's tree. The survey reads its results
directly, and ``bindings`` carries them over to the tree that is rewritten.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from ..catalog import api, keras, libraries

# Given an import path and a member, such as `.ops.linear`, the project answers with the member's
# canonical name, with OWN for anything else of its own, or with None.
Project = Callable[[str], str | None]
FLAG_VALUES = "__flags"  # A dotted name ends before it, so that its rule is reached.
OWN = ""
_FOREIGN = "?"  # starts the name of what is imported from a module that is not followed
_GUARDING_TEST = re.compile(r"version|VERSION|PY[23]|hasattr|platform|os\.name")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Binding:
    """A local name, and the canonical name that it stands for."""

    local: str  # empty for a star import; dotted for a member of another module of the project
    name: str
    clause: int | None = None  # counts the clauses of the file's imports, if one of them made it


@dataclass(frozen=True)
class Reference:
    name: str
    binding: Binding


@dataclass(eq=False)
class _Scope:
    parent: "_Scope | None" = None
    is_class: bool = False
    # Each definition of a name is an import, the value of an assignment, or None for any other.
    definitions: dict[str, list["Binding | tuple[ast.expr, _Scope] | None"]] = field(
        default_factory=dict
    )
    outer_names: set[str] = field(default_factory=set)  # those declared global or nonlocal

    def owner(self, name: str) -> "_Scope | None":
        scope: _Scope | None = self
        while scope and (name not in scope.definitions or (scope.is_class and scope is not self)):
            scope = scope.parent
        return scope


def _is_guard(node: ast.AST) -> bool:
    """Tell whether a statement lets a program try names that may be absent."""
    if not isinstance(node, ast.Try):
        return bool(_GUARDING_TEST.search(ast.unparse(node.test)))  # type: ignore[attr-defined]
    caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
    only_imports = all(isinstance(line, ast.Import | ast.ImportFrom) for line in node.body)
    return only_imports or bool(re.search("(Import|ModuleNotFound|Attribute|Name)Error", caught))


class Names:
    """The references of one module to TensorFlow, Keras and the libraries that have lost names."""

    def __init__(self, tree: ast.Module, project: Project) -> None:
        self._project = project
        self._top = _Scope()
        self._stars: list[Binding] = []
        self._chains: list[tuple[list[ast.expr], _Scope]] = []
        self._branches: list[ast.Try | ast.If | ast.IfExp] = []
        self._guards: dict[ast.AST, bool] = {}
        self._cache: dict[tuple[_Scope | None, str], Binding | None] = {}
        self._alias_targets: list[tuple[ast.Name, _Scope]] = []
        self._clause_count = 0
        # The followed clauses of the file's imports, each with the whole path that it names.
        self.imports: dict[ast.alias, tuple[Binding, str]] = {}
        self.foreign_imports: list[str] = []
        self._collect(tree, self._top, ())

    def references(self) -> dict[ast.expr, Reference]:
        """Map the longest dotted expression over each followed name to what it means."""
        found = {}
        for whole, scope in self._chains:
            chain = list(takewhile(lambda part: getattr(part, "attr", "") != FLAG_VALUES, whole))
            reference = self._resolve(chain, scope)
            if reference and not self._is_tried(reference.name, chain[0].lineno):
                found[chain[-1]] = reference
        return found

    def aliases(self) -> Iterator[ast.Name]:
        """Yield the targets of assignments whose later uses are known as references."""
        for target, scope in self._alias_targets:
            if (binding := self._binding(target.id, scope)) and binding.name[0] != _FOREIGN:
                yield target

    def export(self, name: str) -> str | None:
        """Say what another module gets by importing a name from this one."""
        if name not in self._top.definitions and not self._stars:
            return None
        reference = self._resolve([ast.Name(name)], self._top)
        return reference.name if reference else OWN if name in self._top.definitions else None

    def is_guarded(self, line: int) -> bool:
        around = (node for node in self._branches if node.lineno <= line <= (node.end_lineno or 0))
        return any(self._guards.setdefault(node, _is_guard(node)) for node in around)

    def _is_tried(self, name: str, line: int) -> bool:
        """A library's lost name that the program can do without is best left alone."""
        return not api.is_framework(name) and libraries.is_lost(name) and self.is_guarded(line)

    def _define(self, scope: _Scope, name: str, definition: Binding | tuple | None) -> None:
        if name in scope.outer_names and scope.parent:
            scope = scope.parent.owner(name) or self._top
        scope.definitions.setdefault(name, []).append(definition)

    def _collect(self, node: ast.AST, scope: _Scope, chain: tuple[ast.expr, ...]) -> None:
        """Note what a node defines and reads. ``chain`` holds the attributes taken of it."""
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                self._chains.append(([node, *chain], scope))
            else:
                self._define(scope, node.id, None)
            return
        if isinstance(node, ast.Attribute):
            self._collect(node.value, scope, (node, *chain))
            return
        children: list[ast.AST] = list(ast.iter_child_nodes(node))
        match node:
            case ast.Import() | ast.ImportFrom():
                self._collect_import(node, scope)
                return
            case ast.Assign():
                self._collect(node.value, scope, ())
                for target in node.targets:
                    self._collect_target(target, node.value, scope)
                return
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() | ast.ClassDef():
                self._collect_definition(node, scope)
                return
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                scope.outer_names.update(names)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                self._define(scope, name, None)
            case ast.Try() | ast.If() | ast.IfExp():
                self._branches.append(node)
            case _ if isinstance(node, _COMPREHENSIONS):
                first = node.generators[0]
                self._collect(first.iter, scope, ())
                children = [child for child in children if child is not first]
                children += [first.target, *first.ifs]
                scope = _Scope(scope)
        for child in children:
            self._collect(child, scope, ())

    def _collect_target(self, target: ast.expr, value: ast.expr, scope: _Scope) -> None:
        match target, value:
            case ast.Name() as name, ast.Name() | ast.Attribute():
                self._define(scope, name.id, (value, scope))
                self._alias_targets.append((name, scope))
            case ast.Tuple(elts=targets), ast.Tuple(elts=values) if len(targets) == len(values):
                for part, its_value in zip(targets, values, strict=True):
                    self._collect_target(part, its_value, scope)
            case _:
                self._collect(target, scope, ())

    def _collect_definition(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef,
        scope: _Scope,
    ) -> None:
        inner = _Scope(scope, isinstance(node, ast.ClassDef))
        body = node.body if isinstance(node.body, list) else [node.body]
        if not isinstance(node, ast.Lambda):
            self._define(scope, node.name, None)
        if not isinstance(node, ast.ClassDef):
            for parameter in ast.iter_child_nodes(node.args):
                if isinstance(parameter, ast.arg):
                    self._define(inner, parameter.arg, None)
        inside = set(body)
        for child in ast.iter_child_nodes(node):
            self._collect(child, inner if child in inside else scope, ())

    def _canonical(self, path: str) -> str | None:
        library = libraries.imported_name(path)
        if library and libraries.is_lost(library) and self._project(path.partition(".")[0]) == OWN:
            return None
        return api.imported_name(path) or library

    def _collect_import(self, node: ast.Import | ast.ImportFrom, scope: _Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                path = alias.name
                bound = path if alias.asname else path.partition(".")[0]
                local = alias.asname or bound
            else:
                local = "" if alias.name == "*" else alias.asname or alias.name
                module = "." * node.level + (node.module or "")
                bound = path = module + ("." * bool(node.module) + alias.name if local else "")
            whole = self._canonical(path)
            name = whole and not self._is_tried(whole, node.lineno) and self._canonical(bound)
            binding = Binding(local, name or _FOREIGN + bound, self._clause_count)
            self._clause_count += 1
            if name and whole:
                self.imports[alias] = binding, whole
            if not api.imported_name(path):
                self.foreign_imports.append(path)
            if local:
                self._define(scope, local, binding)
            else:
                self._stars.append(binding)

    def _resolve(self, chain: list[ast.expr], scope: _Scope) -> Reference | None:
        root = chain[0]
        if not isinstance(root, ast.Name) or not (binding := self._binding(root.id, scope)):
            return None
        rest = [link.attr for link in chain[1:] if isinstance(link, ast.Attribute)]
        name = binding.name if binding.local else f"{binding.name}.{root.id}"
        if name[0] != _FOREIGN:
            return Reference(keras.through_backend(".".join([name, *rest])), binding)
        for depth in range(len(rest) + 1):
            answer = self._project(".".join([name[1:], *rest[:depth]]))
            if answer:
                local = ".".join([root.id, *rest[:depth]])
                return Reference(".".join([answer, *rest[depth:]]), Binding(local, answer))
        return None

    def _binding(self, name: str, scope: _Scope) -> Binding | None:
        owner = scope.owner(name)
        if (owner, name) not in self._cache:
            self._cache[owner, name] = None  # ends the recursion of `tf = tf.compat.v1`
            self._cache[owner, name] = self._defined(name, owner) if owner else self._starred(name)
        return self._cache[owner, name]

    def _starred(self, name: str) -> Binding | None:
        for star in self._stars:
            if star.name[0] == _FOREIGN:
                answer = self._project(f"{star.name[1:]}.{name}")
                if answer is not None and (name, answer) != ("tf", "tf"):
                    return Binding(name, answer) if answer else None
        for star in self._stars:
            full = api.public_name(api.without_compat(f"{star.name}.{name}"))
            if name != "print" and any(api.kind(full, version) for version in api.ANY_VERSION):
                return star
            if (plain := keras.plain_name(full)) and keras.has(plain, "2", "3"):
                return star
        for star in self._stars:
            # Old Keras modules also gave away whatever they had imported themselves.
            plain = keras.plain_name(f"{star.name}.{name}")
            is_class = plain and name[0].isupper() and keras.in_keras2(plain)
            if is_class or plain in api.table("renames")["keras1_functions"]:
                return star
        # A `tf` that nothing here binds came with a star import, or from an earlier cell.
        elsewhere = (binding for binding, _ in self.imports.values() if binding.local == name)
        return next(elsewhere, Binding("tf", "tf")) if name == "tf" else None

    def _defined(self, name: str, owner: _Scope) -> Binding | None:
        definitions = owner.definitions[name]
        values = [definition[0] for definition in definitions if isinstance(definition, tuple)]
        if imported := [binding for binding in definitions if isinstance(binding, Binding)]:
            if any(ast.unparse(value).endswith("compat.v1") for value in values):
                return Binding(name, api.COMPAT)
            if len({binding.name for binding in imported}) > 1:
                # Of several ways to import a thing, only TensorFlow's are told apart.
                imported = [binding for binding in imported if api.is_framework(binding.name)]
            on_compat = (binding for binding in imported if binding.name == api.COMPAT)
            return next(on_compat, imported[0]) if imported else None
        if len(values) < len(definitions):
            return None
        found = []
        for value, scope in filter(None, definitions):  # type: ignore[misc]
            chain = [value]
            while isinstance(chain[0], ast.Attribute):
                chain.insert(0, chain[0].value)
            if not (reference := self._resolve(chain, scope)):
                return None
            found.append(reference.name)
        successors = {api.destination(each, False) for each in found}
        return Binding(name, found[0]) if len(successors) == 1 else None
