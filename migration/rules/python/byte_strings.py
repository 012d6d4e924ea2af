"""Python 2's ordinary string was bytes. Its successor is text, wherever that can be."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of, with_keyword
from ...analysis.values import argument_of
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import function_named, method_named, on_call, on_node

_CHARACTER_SET = re.compile(r"(?i)[\"'](utf-?_?8|ascii|gbk|gb2312|gb18030|latin-?1)[\"']")
# A file that mentions one of these may need real bytes, or was written for both Pythons.
_NEEDS_BYTES = re.compile(
    r"(?i)hashlib|md5|base64|socket|struct\b|zlib|bytes|[\"'][wa]\+?b\+?[\"']"
    r"|\bsix\b|version_info|unicode_literals|print_function"
)
_MAY_BE_TEXT = "what was bytes in Python 2 may be text now, which _decoded leaves as it is"
_TEMPORARY = ("TemporaryFile", "NamedTemporaryFile")


def _names_character_set(call: cst.Call) -> bool:
    """Tell a string's method from an encoder's or a decoder's of the same name."""
    return bool(call.args and _CHARACTER_SET.fullmatch(code_of(call.args[0].value)))


@on_node(cst.Call, when=lambda node: method_named("decode")(node) and _names_character_set(node))
def decoded_text(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if not context.plan.is_python2:
        return updated
    context.report(original, "changed", "python2", _MAY_BE_TEXT)
    string = cst.ensure_type(updated.func, cst.Attribute).value
    function = context.spell("inline.decoded")
    return updated.with_changes(func=function, args=[cst.Arg(string), *updated.args])


@on_node(cst.Call, when=lambda node: method_named("encode")(node) and _names_character_set(node))
def encoded_text(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if not context.plan.is_python2:
        return updated
    characters = original.args[0].value
    is_utf8, is_ascii = "8" in code_of(characters)[:6], "ascii" in code_of(characters).lower()
    if _NEEDS_BYTES.search(context.code) or not (is_utf8 or is_ascii):
        message = "encode() gave an ordinary string in Python 2, and its bytes now equal no text"
        context.report(original, "check", "python2", message)
        return updated
    message = "encode() gave Python 2's ordinary string, so this stays text"
    context.report(original, "changed", "python2", message)
    if len(original.args) > 1:  # It drops or replaces characters.
        return call_of(cst.Attribute(updated, cst.Name("decode")), characters)
    string = cst.ensure_type(updated.func, cst.Attribute).value
    return call_of(context.spell("inline.decoded"), string, characters)


@on_node(
    cst.Call, when=lambda node: method_named(*_TEMPORARY)(node) or function_named(*_TEMPORARY)(node)
)
def temporary_text_file(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    reference = context.bindings.references.get(original.func)
    name = reference.name if reference else code_of(original.func)
    if not context.plan.is_python2 or name.removeprefix("tempfile.") not in _TEMPORARY:
        return updated
    if argument_of(original, 0, "mode") or any(argument.star for argument in original.args):
        return updated
    if not re.search(r"print\(.*\bfile=", context.code) or re.search("(?i)pickle", context.code):
        message = "a temporary file takes only bytes now; pass mode='w+' if it is given text"
        context.report(original, "check", "python2", message)
        return updated
    context.report(original, "changed", "python2", "a file that is printed to must be in text mode")
    mode = with_keyword(cst.Arg(cst.SimpleString('"w+"')), "mode")
    return updated.with_changes(args=[*updated.args, mode])


@on_node(cst.Call, when=function_named("str"))
def text_from_bytes(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    """This was ``unicode(string, encoding)`` before the conversion to Python 3."""
    if not context.plan.is_python2 or len(original.args) < 2 or original.args[0].keyword:
        return updated
    context.report(original, "changed", "python2", _MAY_BE_TEXT)
    return updated.with_changes(func=context.spell("inline.decoded"))


@on_call("tf.train.BytesList")
def listed_bytes(call: Call) -> None:
    plan, values = call.context.plan, call.get("value")
    if not plan.is_python2 or not values or not isinstance(values.node.value, cst.List):
        return
    as_bytes = call.context.tf("compat.as_bytes")
    listed = values.node.value
    if not re.search(r"bytes|encode\(|tostring|Serialize", code_of(listed)):
        parts = [e.with_changes(value=call_of(as_bytes, e.value)) for e in listed.elements]
        values.node = values.node.with_changes(value=listed.with_changes(elements=parts))
        call.report("changed", "python2", "a string of Python 2 may be text now")


@on_node(cst.Call, when=lambda node: code_of(node.func).endswith("StringIO") and not node.args)
def image_buffer(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    names = [code_of(target) for target in context.tree.targets_of(original)]
    saves = (rf"\.(save|savefig|imsave)\( *{re.escape(name)} *," for name in names)
    if not context.plan.is_python2 or not any(re.search(s, context.code) for s in saves):
        return updated
    context.report(original, "changed", "python2", "an image is saved to a buffer of bytes")
    return updated.with_changes(func=context.spell("io.BytesIO"))


@on_node(cst.Expr, when=lambda node: isinstance(node.value, cst.Call))
def default_encoding(context: Context, original: cst.Expr, updated: cst.Expr) -> cst.CSTNode:
    reference = context.bindings.references.get(original.value.func)  # type: ignore[attr-defined]
    if not reference or reference.name != "sys.setdefaultencoding":
        return updated
    notes = context.effects.notes
    notes[:] = [note for note in notes if note.node is not original.value]
    context.report(original, "changed", "python2", "Python 3's default encoding is always UTF-8")
    return cst.Pass(semicolon=updated.semicolon)


@on_node(cst.Call, when=method_named("Popen"), trigger=r"\.communicate\([^)]")
def piped_text(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    """A process's pipes carry bytes since Python 3."""
    if not context.plan.is_python2 or "universal_newlines" in code_of(original):
        return updated
    talks = (call for call in context.tree.all(cst.Call) if method_named("communicate")(call))
    sent = (
        argument.value
        for call in talks
        if context.values.definition(cst.ensure_type(call.func, cst.Attribute).value) is original
        for argument in call.args[:1]
    )
    if not any(context.values.of(v).form == "string" or ".join(" in code_of(v) for v in sent):
        return updated
    context.report(original, "changed", "python2", "this process is sent text")
    as_text = with_keyword(cst.Arg(cst.Name("True")), "universal_newlines")
    return updated.with_changes(args=[*updated.args, as_text])
