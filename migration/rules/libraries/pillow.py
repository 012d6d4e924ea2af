"""Pillow's default interpolation, which has changed."""

import libcst as cst

from ...analysis.tree import with_keyword
from ...catalog import api
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_node


@on_node(cst.Call, when=method_named("resize"), trigger=r"\bPIL\b")
def resize_filter(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    picture = cst.ensure_type(original.func, cst.Attribute).value
    is_pillow = api.is_within(context.receivers.root(picture) or "", "PIL.Image")
    release = (context.plan.libraries or {}).get("pillow")
    is_old = release < (7,) if release else context.is_old_code
    if not (is_pillow and is_old) or len(original.args) != 1 or original.args[0].star:
        return updated
    message = "until Pillow 7, resize took the nearest pixel; today it is bicubic"
    context.report(original, "changed", "arguments", message)
    nearest = with_keyword(cst.Arg(context.spell("PIL.Image.NEAREST")), "resample")
    return updated.with_changes(args=[*updated.args, nearest])
