"""Pillow and OpenCV, whose interpolation has changed."""

import libcst as cst

from ...analysis.tree import code_of, with_keyword
from ...catalog import api
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_node


@on_node(cst.Call, when=method_named("resize"), trigger=r"\bPIL\b")
def resize_filter(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    picture = cst.ensure_type(original.func, cst.Attribute).value
    is_pillow = api.is_within(context.receivers.root(picture) or "", "PIL.Image")
    if not (is_pillow and context.is_old_code) or len(original.args) != 1 or original.args[0].star:
        return updated
    message = "until Pillow 7, resize took the nearest pixel; today it is bicubic"
    context.report(original, "changed", "arguments", message)
    nearest = with_keyword(cst.Arg(context.spell("PIL.Image.NEAREST")), "resample")
    return updated.with_changes(args=[*updated.args, nearest])


@on_node(cst.Call, when=method_named("warpAffine", "warpPerspective"), trigger=r"\bcv2\.warp")
def warped_image(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if context.has_old_libraries and code_of(original.func).startswith("cv2."):
        message = "OpenCV 5 interpolates this otherwise; for the old pixels, install OpenCV 4"
        context.report(original, "check", "numbers-changed", message)
    return updated
