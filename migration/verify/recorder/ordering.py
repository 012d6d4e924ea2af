"""Make a program iterate over its sets and dictionaries in one order on every Python."""

# ruff: noqa: UP031

import ast
import collections
import os
import re
import zlib

import numpy as np

from .patching import BUILTINS, as_text, wrap


def is_tensor(item):
    return any(map(is_tensor, item)) if isinstance(item, tuple) else hasattr(item, "get_shape")


ORDER_FREE = set()  # type: set[tuple[str, int]]  # the lines that sort what they iterate over


def note_order(lines, kind, items):
    """Sorting hides that a line depends on an order, and what that order was."""
    frame = lines.caller()
    is_free = (lines.own_path(frame.f_code.co_filename), frame.f_lineno) in ORDER_FREE
    if len(items) > 1 and lines.of(frame) and not is_free:
        keys = (as_text(key) if isinstance(key, bytes) else key for key in items)
        text = (type(b"".decode())(key).encode("ascii", "replace") for key in keys)
        lines.note(kind, lines.of(frame), lambda: zlib.crc32(b" ".join(text)) % 2**32)


class AnySet(type):
    def __instancecheck__(cls, value):
        return isinstance(value, set)


class SortedSet(AnySet("Set", (set,), {})):  # type: ignore[misc]
    lines = None

    def __iter__(self):
        items = list(set.__iter__(self))
        if self.lines and all(map(is_sortable, items)):
            note_order(self.lines, "set", items)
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
        if "set" not in importer and lines.own_path(importer.get("__file__") or os.sep):
            importer["set"] = SortedSet
        return plain(name, *args, **kwargs)

    for name in ("__or__", "__and__", "__sub__", "union", "intersection", "difference", "copy"):
        wrap(SortedSet, name, kept_sorted)
    wrap(BUILTINS, "__import__", with_sorted_sets)
    SortedSet.lines = lines


class SortedDict(collections.Counter, collections.OrderedDict):  # type: ignore[misc]
    pass


def is_sortable(key):
    is_tuple = isinstance(key, tuple) and all(map(is_sortable, key))
    return is_tuple or isinstance(key, (int, float, bytes, type(b"".decode()), np.generic))


def in_order(lines, value):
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
    note_order(lines, "dictionary", value)
    return ordered


def hook_call(name, place, *arguments):
    """Make a call of one of the recorder's functions, which it keeps among the built-ins."""
    literals = ", ".join(repr(each) for each in arguments if not isinstance(each, ast.AST))
    call = ast.parse("_optzoo_%s(%s)" % (name, literals)).body[0].value
    for part in ast.walk(call):
        ast.copy_location(part, place)
    call.args += [each for each in arguments if isinstance(each, ast.AST)]
    return call


def note_sorting_lines(tree, path):
    for node in ast.walk(tree):
        if getattr(getattr(node, "func", None), "id", "") == "sorted" and not node.keywords:
            ORDER_FREE.update((path, getattr(part, "lineno", 0)) for part in ast.walk(node))


def iterating_in_order(tree):
    """Before Python 3.6 a dictionary's order came from hashes, and later it cannot be had."""

    def ordered(node):
        if type(node).__name__ == "Starred":
            return node
        return hook_call("in_order", node, node)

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
            elif re.match(r"(list|tuple|enumerate|zip|sorted|m(in|ax|ap)|filter)$", name):
                node.args = [ordered(each) for each in node.args]
    return tree
