"""The decorators that make a function a rule."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import libcst as cst

from ..calls import Call
from ..context import Context

CallRule = Callable[[Call], None]
# Given the node as read and as rewritten so far, returns its replacement.
NodeRule = Callable[[Context, Any, Any], cst.CSTNode]

CALL_RULES: dict[str, list[CallRule]] = defaultdict(list)
NODE_RULES: list[tuple[type[cst.CSTNode], Callable[[Any], bool], NodeRule]] = []


def on_call(*names: str) -> Callable[[CallRule], CallRule]:
    """Run a rule on calls to these old public names; ``"*"`` is every call."""

    def register(rule: CallRule) -> CallRule:
        for name in names:
            CALL_RULES[name].append(rule)
        return rule

    return register


def on_node(
    node_type: type[cst.CSTNode], when: Callable[[Any], bool]
) -> Callable[[NodeRule], NodeRule]:
    """Run a rule on the nodes of a type that pass a cheap test."""

    def register(rule: NodeRule) -> NodeRule:
        NODE_RULES.append((node_type, when, rule))
        return rule

    return register


def attribute_named(*names: str) -> Callable[[cst.Attribute], bool]:
    return lambda node: node.attr.value in names


def method_named(*names: str) -> Callable[[cst.Call], bool]:
    return lambda node: isinstance(node.func, cst.Attribute) and node.func.attr.value in names
