"""Make a program iterate over its sets and dictionaries in one order on every Python."""

# ruff: noqa: UP004

import ast
import collections
import os
import pkgutil
import re
import sys

import numpy as np

from .patching import BUILTINS, PYTHON, wrap


def is_tensor(item):
    return any(map(is_tensor, item)) if isinstance(item, tuple) else hasattr(item, "get_shape")


class AnySet(type):
    def __instancecheck__(cls, value):
        return isinstance(value, set)


class SortedSet(AnySet("Set", (set,), {})):  # type: ignore[misc]
    def __iter__(self):
        items = list(set.__iter__(self))
        try:
            # To compare two tensors or variables would add an operation to the graph.
            return iter(items if any(map(is_tensor, items)) else sorted(items))
        except TypeError:
            return iter(items)

    def __reduce__(self):
        return set, (list(self),)


def fix_order_of_sets(lines):
    """Each Python hashes in its own way, and programs number their words by `list(set(...))`."""

    def kept_sorted(plain, *args):
        result = plain(*args)
        return SortedSet(result) if isinstance(result, set) else result

    def with_sorted_sets(plain, name, *args, **kwargs):
        importer = (args[0] if args else None) or {}
        if "set" not in importer and lines.is_own(importer.get("__file__") or os.sep):
            importer["set"] = SortedSet
        return plain(name, *args, **kwargs)

    for name in ("__or__", "__and__", "__sub__", "union", "intersection", "difference", "copy"):
        wrap(SortedSet, name, kept_sorted)
    wrap(BUILTINS, "__import__", with_sorted_sets)


class SortedDict(collections.Counter, collections.OrderedDict):  # type: ignore[misc]
    pass


def is_sortable(key):
    is_tuple = isinstance(key, tuple) and all(map(is_sortable, key))
    return is_tuple or isinstance(key, (int, float, bytes, type(b"".decode()), np.generic))


def in_order(value):
    """Return a sorted copy of a dictionary that has no order of its own, and all else as it is."""
    is_unordered = type(value) in (dict, collections.defaultdict, collections.Counter)
    if not is_unordered or not all(map(is_sortable, value)):
        return value
    ordered = SortedDict()
    try:
        for key in sorted(value):
            ordered[key] = value[key]
    except TypeError:
        return value
    return ordered


def iterating_in_order(tree):
    """Pass whatever a module iterates over through `in_order`."""

    def ordered(node):
        if type(node).__name__ == "Starred":
            return node
        call = ast.parse("_optzoo_in_order()").body[0].value
        for part in ast.walk(call):
            ast.copy_location(part, node)
        call.args = [node]
        return call

    # A test of membership needs no order, and must stay quick.
    tests = (node for node in ast.walk(tree) if isinstance(node, ast.Compare))
    searched = set(part for node in tests for part in node.comparators)
    for node in list(ast.walk(tree)):
        if isinstance(node, (ast.For, ast.comprehension)):
            node.iter = ordered(node.iter)
        elif isinstance(node, ast.Call) and node not in searched:
            name = getattr(node.func, "attr", getattr(node.func, "id", ""))
            if re.match(r"(iter)?(items|keys|values)$|most_common$", name):
                if hasattr(node.func, "value"):
                    node.func.value = ordered(node.func.value)
                node.args = [ordered(each) for each in node.args]
            elif re.match(r"(list|tuple|enumerate|zip|sorted|m(in|ax))$", name):
                node.args = [ordered(each) for each in node.args]
    return tree


def compiled(path, sorts_dicts=True):
    with open(path, "rb") as file:
        tree = compile(file.read(), path, "exec", ast.PyCF_ONLY_AST, True)
    return compile(iterating_in_order(tree) if sorts_dicts else tree, path, "exec", 0, True)


def fix_order_of_dicts(lines):
    """Before Python 3.6 a dictionary's order came from hashes, and later it cannot be had."""

    def is_module(path):
        return path.endswith(".py") and not path.endswith("__init__.py") and lines.is_own(path)

    def get_code(plain, loader, name=None):
        path = loader.get_filename(name) or ""
        return compiled(path) if is_module(path) else plain(loader, name)

    class Python2Importer(object):
        def find_module(self, name, folders=None):
            for folder in sys.path if folders is None else folders:
                loader = pkgutil.ImpImporter(folder or ".").find_module(name)
                if loader:
                    self.path = loader.filename
                    return self if is_module(self.path) else None

        def load_module(self, name):
            module = sys.modules.setdefault(name, type(sys)(name))
            module.__file__ = self.path
            try:
                exec(compiled(self.path), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
            return sys.modules[name]

    BUILTINS._optzoo_in_order = in_order
    if PYTHON < [3]:
        wrap(pkgutil.ImpLoader, "get_code", get_code)
        sys.meta_path.append(Python2Importer())
    else:
        wrap(__import__("importlib.machinery").machinery.SourceFileLoader, "get_code", get_code)
