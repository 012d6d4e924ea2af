"""Recognise Python 2, and convert it with fissix."""

import ast
import logging
import re
import warnings
from functools import cache
from typing import Any

from ..results import MigrationError

_BUILTINS = {"basestring", "execfile", "long", "raw_input", "reduce", "unichr", "unicode", "xrange"}
_BUILTINS |= {"StandardError", "cmp", "reload"}
_MODULES = {"ConfigParser", "Queue", "StringIO", "cPickle", "cStringIO", "urllib2", "urlparse"}
_MODULES |= {"__builtin__", "copy_reg", "httplib", "HTMLParser", "Tkinter"}
_METHODS = {"has_key", "iteritems", "iterkeys", "itervalues"}
_LIBRARY_FIXERS = """basestring dict execfile filter funcattrs has_key imports imports2 itertools
itertools_imports long map metaclass methodattrs next nonzero raw_input reduce reload renames
standarderror types unicode urllib xrange xreadlines zip"""
# An editor's auto-import wrote such lines, which Python 3 cannot parse.
_CONSTANT_IMPORT = re.compile(r"^([ \t]*)from __builtin__ import (True|False|None)\b.*", re.M)
_SYNTAX_FIXERS = "except exec ne numliterals paren print raise repr tuple_params"


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        # Old string escapes are the program's business.
        warnings.simplefilter("ignore")
        return ast.parse(text)


def future_features(tree: ast.Module) -> set[str]:
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom))
    return {alias.name for node in imports if node.module == "__future__" for alias in node.names}


def prints_to_file(tree: ast.Module, text: str) -> bool:
    """``print >>file, x`` parses as Python 3, where it is a shift that fails."""
    if not re.search(r"\bprint\s*>>", text) or dialect(tree, text) == 3:
        return False
    shifts = (node for node in ast.walk(tree) if isinstance(node, ast.BinOp))
    is_found = any(getattr(shift.left, "id", "") == "print" for shift in shifts)
    return is_found and "print_function" not in future_features(tree)


def dialect(tree: ast.Module, text: str) -> int | None:
    """Return 2 or 3 if text that parses as Python 3 can only have run as that, else None."""
    bound: set[str] = set()
    old: set[str] = set()
    has_print_function = "print_function" in future_features(tree)
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, is_guarded = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                bound.add(node.id)
            elif node.id in _BUILTINS and not is_guarded:
                old.add(node.id)
            continue
        match node:
            case ast.JoinedStr() | ast.AnnAssign() | ast.MatMult() | ast.Nonlocal():
                return 3
            case ast.Call(func=ast.Name(id="super"), args=[]) | ast.arg(annotation=ast.expr()):
                return 3
            case ast.Call(func=ast.Name(id="print"), keywords=[_, *_]) if not has_print_function:
                return 3
            case ast.Call(func=ast.Attribute(attr=method), args=args) if method in _METHODS:
                if len(args) == (method == "has_key") and not is_guarded:
                    old.add("." + method)
            case ast.Import(names=names) if not is_guarded and _MODULES & {n.name for n in names}:
                old.add("import")
            case ast.ImportFrom(module=module, level=0) if module in _MODULES and not is_guarded:
                old.add("import")
            case ast.alias(name=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                bound.add(getattr(node, "asname", None) or name)
            case ast.Try():
                is_guarded |= any(
                    re.search("Import|Name", ast.unparse(handler.type)) if handler.type else True
                    for handler in node.handlers
                )
            case ast.If(test=test) | ast.IfExp(test=test):
                is_guarded |= bool(re.search("version|PY[23]", ast.unparse(test)))
        pending += ((child, is_guarded) for child in ast.iter_child_nodes(node))
    if old - bound:
        return 2
    return 3 if re.match(r"#!.*python3", text) else None


@cache
def _tool(fixers: str, has_print_function: bool) -> Any:
    from fissix.refactor import RefactoringTool  # slow to import, and seldom needed

    logging.getLogger("RefactoringTool").setLevel(logging.CRITICAL)
    names = [f"fissix.fixes.fix_{name}" for name in fixers.split()]
    return RefactoringTool(names, {"print_function": has_print_function})


def convert(text: str, parses_as_python3: bool = False) -> str:
    """Return Python 2 source as Python 3. Division is left to the rules."""
    from fissix.pgen2 import parse as grammar
    from fissix.pgen2 import token, tokenize

    fixers = _LIBRARY_FIXERS if parses_as_python3 else f"{_LIBRARY_FIXERS} {_SYNTAX_FIXERS}"
    text = _CONSTANT_IMPORT.sub(lambda match: match[1] and match[1] + "pass", text)
    try:
        tree = _tool(fixers, parses_as_python3).refactor_string(text + "\n", "source")
    except (grammar.ParseError, tokenize.TokenError, IndentationError) as error:
        raise MigrationError(f"not Python 2: {error}") from error
    converted = str(tree)[:-1]
    try:
        parse(converted)
    except TabError:
        # Python 2 let a tab stand for eight columns.
        for leaf in tree.leaves():
            leaf.prefix = leaf.prefix.expandtabs(8)
            if leaf.type == token.INDENT:
                leaf.value = leaf.value.expandtabs(8)
        converted = str(tree)[:-1]
    return converted
