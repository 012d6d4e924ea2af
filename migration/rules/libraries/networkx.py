"""NetworkX's matrices, which became arrays, and a graph's ``.node``."""

import re

import libcst as cst

from ...analysis.tree import code_of
from ...catalog import api, libraries
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, on_call, on_node


@on_call(
    *libraries.GRAPH_MATRICES,
    "networkx.adj_matrix",
    "networkx.to_scipy_sparse_matrix",
    "networkx.to_numpy_matrix",
)
def graph_matrix(call: Call) -> None:
    """NetworkX 3 returns arrays, for which ``*`` is no matrix product."""
    context, format_ = call.context, call.get("format")
    user = context.tree.parents.get(context.tree.parents[call.original])
    is_converted = isinstance(user, cst.Call) and code_of(user.func).endswith("_matrix")
    if is_converted or not (context.has_old_libraries or libraries.is_lost(call.name)):
        return
    layout = getattr(format_.node.value, "evaluated_value", "csr") if format_ else "csr"
    call.wrapper = "np.asmatrix" if "numpy" in call.name else f"scipy.sparse.{layout}_matrix"
    call.report("changed", "arguments", f"{call.name} gave a matrix, and today gives an array")


@on_node(cst.Attribute, when=attribute_named("node"), trigger=r"networkx")
def graph_nodes(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    is_graph = api.is_within(context.receivers.root(original.value) or "", "networkx")
    is_likely = re.search(r"\b[Gg]$", code_of(original.value)) is not None
    if not (is_graph or (is_likely and context.may_edit_member(original, (), "write .nodes"))):
        return updated
    context.report(original, "changed", "renamed", "a graph's .node is now .nodes")
    return updated.with_changes(attr=cst.Name("nodes"))
