"""scikit-learn's renamed method."""

import libcst as cst

from ...analysis.tree import call_of
from ...catalog import api
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_node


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
