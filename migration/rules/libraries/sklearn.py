"""scikit-learn's stricter arguments and renamed methods."""

import libcst as cst

from ...analysis.tree import call_of
from ...catalog import api
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_call, on_node


@on_call("sklearn.preprocessing.MinMaxScaler")
def range_as_tuple(call: Call) -> None:
    bounds = call.get("feature_range") or next(iter(call.positional), None)
    if bounds and isinstance(listed := bounds.node.value, cst.List):
        bounds.node = bounds.node.with_changes(value=cst.Tuple(listed.elements))
        call.report("changed", "arguments", "feature_range must be a tuple")


@on_node(cst.Call, when=method_named("get_feature_names"), trigger=r"\.get_feature_names\(")
def feature_names(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    member = cst.ensure_type(original.func, cst.Attribute)
    if not any(api.is_within(name, "sklearn") for name in context.imported_names):
        return updated
    if not context.may_edit_member(member, ("sklearn",), "call .get_feature_names_out()"):
        return updated
    context.report(original, "changed", "renamed", "this is now .get_feature_names_out()")
    function = updated.func.with_changes(attr=cst.Name("get_feature_names_out"))
    return call_of(cst.Attribute(updated.with_changes(func=function), cst.Name("tolist")))
