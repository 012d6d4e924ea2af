"""A graph's ``.node`` in NetworkX."""

import libcst as cst

from ...catalog import api
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, on_node


@on_node(cst.Attribute, when=attribute_named("node"), trigger=r"networkx")
def graph_nodes(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    if not api.is_within(context.receivers.root(original.value) or "", "networkx"):
        return updated
    context.report(original, "changed", "renamed", "a graph's .node is now .nodes")
    return updated.with_changes(attr=cst.Name("nodes"))
