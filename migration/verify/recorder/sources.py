"""Compile the program's own modules so that they tell which lines ran, and what `/` divided."""

# ruff: noqa: UP004

import ast
import copy
import functools
import inspect
import operator
import pkgutil
import re
import sys

from .ordering import hook_call, in_order, iterating_in_order, note_sorting_lines
from .patching import BUILTINS, PYTHON, loaded, wrap


def plain_python_nodes(tree):
    """Numba cannot compile a call of the recorder."""
    nodes = list(ast.walk(tree))
    decorated = [(n, d) for n in nodes for d in getattr(n, "decorator_list", ())]
    compiled = (n for n, d in decorated if re.search("jit'|vectorize'", ast.dump(d)))
    excluded = set(part for node in compiled for part in ast.walk(node))
    return [node for node in nodes if node not in excluded]


def is_opening(statement):
    is_text = type(getattr(statement, "value", None)).__name__ in ("Str", "Constant")
    is_future = getattr(statement, "module", "") == "__future__"
    return is_future or (is_text and isinstance(statement, ast.Expr))


def mark_statements(tree, path):
    for node in plain_python_nodes(tree):
        for field in ("body", "orelse", "finalbody"):
            block, marked = getattr(node, field, None), []
            for statement in block if isinstance(block, list) else ():
                if not is_opening(statement):
                    call = hook_call("ran", statement, (path, statement.lineno))
                    marked.append(ast.copy_location(ast.Expr(call), statement))
                marked.append(statement)
            if marked:
                setattr(node, field, marked)


def is_integer(value):
    dtype = getattr(value, "dtype", None)
    return hasattr(value, "__index__") if dtype is None else "int" in str(dtype)


class Divisions(ast.NodeTransformer):
    """Numbers a module's divisions in the order of its text, which a conversion keeps."""

    def __init__(self, tree, path):
        def start(node):
            parts = ast.walk(getattr(node, "right", None) or node.value)
            return min((part.lineno, part.col_offset) for part in parts if hasattr(part, "lineno"))

        found = [n for n in ast.walk(tree) if isinstance(getattr(n, "op", None), ast.Div)]
        self.sites = dict((node, (path, i)) for i, node in enumerate(sorted(found, key=start)))
        self.watched = set(plain_python_nodes(tree)).intersection(found)

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if node not in self.watched:
            return node
        return hook_call("divide", node, self.sites[node], node.left, node.right)

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        has_effects = any(isinstance(part, ast.Call) for part in ast.walk(node.target))
        if node in self.watched and not has_effects:
            left = copy.deepcopy(node.target)
            left.ctx = ast.Load()
            node.value = hook_call("divisor", node, self.sites[node], left, node.value)
        return node


class Sources(object):
    def __init__(self, lines, sorts_dicts):
        self.lines, self.sorts_dicts = lines, sorts_dicts
        self.ran, self.imports = set(), set()
        self.divisions = {}  # by file: for each, None, or whether it ever divided two integers
        BUILTINS._optzoo_ran, BUILTINS._optzoo_divisor = self.ran.add, self.divisor
        BUILTINS._optzoo_divide = lambda site, a, b: operator.div(a, self.divisor(site, a, b))
        BUILTINS._optzoo_in_order = functools.partial(in_order, lines)
        if PYTHON < [3]:
            wrap(pkgutil.ImpLoader, "get_code", self.get_code)
            sys.meta_path.append(Python2Importer(self))
        else:
            loaders = __import__("importlib.machinery").machinery.SourceFileLoader
            wrap(loaders, "get_code", self.get_code)

    def divisor(self, site, left, right):
        seen = self.divisions[site[0]]
        seen[site[1]] = seen[site[1]] or (is_integer(left) and is_integer(right))
        return right

    def is_module(self, filename):
        return filename.endswith(".py") and self.lines.own_path(filename)

    def get_code(self, plain, loader, name=None):
        filename = loader.get_filename(name) or ""
        return self.compiled(filename) if self.is_module(filename) else plain(loader, name)

    def compiled(self, filename):
        with open(filename, "rb") as file:
            tree = compile(file.read(), filename, "exec", ast.PyCF_ONLY_AST, True)
        path, futures = self.lines.own_path(filename), set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                self.imports.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module == "__future__":
                futures.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                self.imports.add(node.module.partition(".")[0])
        note_sorting_lines(tree, path)
        if PYTHON < [3] and "division" not in futures:
            divisions = Divisions(tree, path)
            self.divisions.setdefault(path, [None] * len(divisions.sites))
            divisions.visit(tree)
        # Python 2 loads a package by itself.
        if self.sorts_dicts and not path.endswith("__init__.py"):
            iterating_in_order(tree)
        mark_statements(tree, path)
        return compile(tree, filename, "exec", 0, True)

    def watch_autograph(self):
        """It runs its own translation of a function's text, so all those lines count as run."""

        def converted(plain, function, *args, **kwargs):
            path = self.lines.own_path(function.__code__.co_filename)
            if path:
                text, first = inspect.getsourcelines(function)
                self.ran.update((path, first + offset) for offset in range(len(text)))
            return plain(function, *args, **kwargs)

        wrap(loaded("autograph.impl.api"), "_convert_actual", converted)

    def report(self):
        ran = {}
        for path, line in sorted(self.ran.copy()):
            ran.setdefault(path, []).append(line)
        return dict(ran=ran, divisions=self.divisions, imports=sorted(self.imports))


class Python2Importer(object):
    def __init__(self, sources):
        self.sources = sources

    def find_module(self, name, folders=None):
        for folder in sys.path if folders is None else folders:
            loader = pkgutil.ImpImporter(folder or ".").find_module(name)
            if loader:
                if not self.sources.is_module(loader.filename):
                    return None
                loader.load_module = functools.partial(self.load_module, loader.filename)
                return loader

    def load_module(self, filename, name):
        module = sys.modules.setdefault(name, type(sys)(name))
        module.__file__ = filename
        try:
            exec(self.sources.compiled(filename), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        return sys.modules[name]
