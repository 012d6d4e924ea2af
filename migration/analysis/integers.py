"""Tell from its name and its use whether a value of unknown type is an integer."""

import re

import libcst as cst

from .tree import Tree

_INTEGER_WORDS = re.compile(
    r"(^|_)(n|nb|num\w*|len|length|size|sizes|count|dim|dims|shape|width|height|depth|rows|cols|idx"
    r"|index|batch|batches|steps?|epochs?|iters?|channels|layers|units|stride|[ijkhw]|s\d*)(_|$)"
)
_FLOAT_WORDS = re.compile(
    r"(^|_)(loss\w*|cost\w*|err\w*|acc|accuracy|mean|avg|std\w*|var|variance|sigma\d*|time|duration"
    r"|elapsed|rate|lr|probs?|prob\w+|scores?|norm|grads?|temp\w*|rewards?|alpha|beta|gamma|eps\w*"
    r"|logits?|ndcg|weights?|sec\w*|dir|path|folder|root)(_|\d|$)"
)
_TAKES_INTEGERS = re.compile(
    r"x?range|arange|reshape|zeros|ones|empty|tile|slice|get_variable|randint|rand|randn|split"
    r"|\w+_(normal|uniform)|placeholder|\w+_transpose|resize\w*|pad|\w+Cell|Dense|Conv\w+|Embedding"
)
_TAKES_DATA_FIRST = re.compile(r"reshape|tile|slice|split|pad|resize\w*|\w+_transpose")
_SIZE_KEYWORDS = re.compile(r"\w*(shape|size|dim|units|epochs?|steps|filters)")
_LAYER_SIZE = re.compile(r"dim|size|shape|ch(annel|$)|filter|unit|depth|hidden|(^|_)[hwc]\d*$")
_MODULES = re.compile(r"tf\w*|tensorflow|np|numpy|k|backend|v1|ops|\w+_ops")
_TAKES_ANY = re.compile(r"int|float|str|print|format|append|sqrt|log|exp|x?range")


def _words(node: cst.BaseExpression) -> str:
    match node:
        case cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name)):
            return name.lower()
        case cst.Subscript(value=whole) | cst.Call(func=whole):
            return _words(whole)
    return ""


def looks_like_integer(node: cst.BaseExpression) -> bool:
    if isinstance(node, cst.BinaryOperation):
        return looks_like_integer(node.left) and looks_like_integer(node.right)
    return isinstance(node, cst.Integer) or bool(_INTEGER_WORDS.search(_words(node)))


def looks_like_float(node: cst.BaseExpression) -> bool:
    if isinstance(node, cst.BinaryOperation):
        return looks_like_float(node.left) or looks_like_float(node.right)
    return bool(_FLOAT_WORDS.search(_words(node))) and not looks_like_integer(node)


def _uses(tree: Tree, target: cst.CSTNode) -> list[cst.CSTNode]:
    if not isinstance(target, cst.Name):
        return []
    made = (assignment for assignment in tree.assignments(target) if assignment.node is target)
    return [access.node for assignment in made for access in assignment.references]


def looks_like_size(node: cst.BaseExpression) -> bool:
    return looks_like_integer(node) or bool(_LAYER_SIZE.search(_words(node)))


def may_reach_a_shape(tree: Tree, node: cst.CSTNode) -> bool:
    """Tell whether a number is put in a list, passed on, or given the name of a layer's size."""
    match tree.parents[node]:
        case cst.BinaryOperation() as whole:
            return may_reach_a_shape(tree, whole)
        case cst.Element():
            return True
        case cst.Arg() as argument:
            caller = tree.parents[argument]
            return isinstance(caller, cst.Call) and not _TAKES_ANY.fullmatch(_words(caller.func))
        case cst.Assign(targets=[cst.AssignTarget(target=target)]) | cst.AugAssign(target=target):
            return bool(_LAYER_SIZE.search(_words(target)))
    return False


def _is_method(function: cst.BaseExpression) -> bool:
    return isinstance(function, cst.Attribute) and not _MODULES.fullmatch(_words(function.value))


def is_used_as_integer(tree: Tree, node: cst.CSTNode, steps: int = 2) -> bool:
    """Tell whether a result is an index, a size or a range, which only an integer can be."""
    parent = tree.parents[node]
    outer = tree.parents.get(parent)
    match parent:
        case cst.Index() | cst.Slice():
            return True
        case cst.BinaryOperation(operator=cst.Add() | cst.Subtract() | cst.Multiply()):
            return is_used_as_integer(tree, parent, steps)
        case cst.Arg(keyword=cst.Name(value=keyword)):
            return bool(_SIZE_KEYWORDS.fullmatch(keyword))
        case cst.Arg() if isinstance(outer, cst.Call):
            name = getattr(getattr(outer.func, "attr", outer.func), "value", None)
            is_first, is_list = parent is outer.args[0], isinstance(node, cst.List | cst.Tuple)
            if is_first and _TAKES_DATA_FIRST.fullmatch(str(name)):
                # As an array's method, it has its data already.
                return name == "reshape" and _is_method(outer.func)
            is_size = is_first or is_list or "range" in _words(outer.func) or name == "reshape"
            is_fraction = name == "arange" and len(outer.args) > 1
            return is_size and not is_fraction and bool(_TAKES_INTEGERS.fullmatch(str(name)))
        case cst.Element() if isinstance(outer, cst.List | cst.Tuple):
            holder = tree.parents[outer]
            if steps and isinstance(outer, cst.Tuple) and (targets := tree.targets_of(node)):
                uses = (use for target in targets for use in _uses(tree, target))
                return any(is_used_as_integer(tree, use, steps - 1) for use in uses)
            # A list that starts with the batch size is a shape, whichever function takes it.
            is_shape = "batch" in _words(outer.elements[0].value) and len(outer.elements) > 2
            return (is_shape and isinstance(holder, cst.Arg)) or is_used_as_integer(
                tree, outer, steps
            )
        case cst.Assign(targets=[cst.AssignTarget(target=target)]) if steps:
            return any(is_used_as_integer(tree, use, steps - 1) for use in _uses(tree, target))
    return False
