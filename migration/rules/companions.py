"""scikit-learn, NetworkX, Pillow, h5py and Matplotlib, which old training scripts lean on."""

import re

import libcst as cst

from ..analysis.tree import call_of, code_of, with_keyword
from ..catalog import api, libraries
from ..rewrite.calls import Call
from ..rewrite.context import Context
from ..rewrite.rule import attribute_named, method_named, on_call, on_node

_WORD_MODEL = re.compile(r"gensim\..*\.(Word2Vec|FastText)(\.load)?")
_WORD_VECTORS = {"vocab": "key_to_index", "index2word": "index_to_key", "syn0": "vectors"}


@on_call()
def keyword_only_arguments(call: Call) -> None:
    names = libraries.keyword_only(call.target or "")
    for name, argument in zip(names, [] if call.has_stars else call.positional, strict=False):
        if name != "-":
            call.set(name, argument.node.value, replacing=argument)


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


@on_node(cst.Attribute, when=attribute_named("value"), trigger=r"h5py")
def dataset_value(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    if context.receivers.root(original.value) != "h5py.File":
        return updated
    context.report(original, "changed", "renamed", "a dataset's .value is now [()]")
    everything = cst.SubscriptElement(cst.Index(cst.Tuple([])))
    return cst.Subscript(updated.value, [everything], lpar=updated.lpar, rpar=updated.rpar)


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


@on_call("matplotlib.pyplot.hist")
def normed_histogram(call: Call) -> None:
    if normed := call.get("normed"):
        call.set("density", normed.node.value, replacing=normed)


@on_call(*libraries.STYLE_SETTERS)
def seaborn_style(call: Call) -> None:
    for argument in call.arguments:
        text = code_of(argument.node.value)
        if text[1:].startswith("seaborn") and "v0_8" not in text:
            style = cst.parse_expression(text.replace("seaborn", "seaborn-v0_8", 1))
            argument.node = argument.node.with_changes(value=style)
            call.report("changed", "renamed", f"the style {text} is now {code_of(style)}")


@on_call("h5py.File")
def file_mode(call: Call) -> None:
    """Until h5py 3, a file with no mode was opened for writing, and made if need be."""
    is_written = re.search(r"\.create_(dataset|group)\(", call.context.code)
    if call.context.has_old_libraries and is_written and len(call.arguments) == 1:
        call.set("mode", cst.SimpleString('"a"'))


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


@on_node(cst.Attribute, when=attribute_named(*_WORD_VECTORS), trigger=r"\bgensim\b")
def word_vectors(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    old, owner = original.attr.value, original.value
    is_loaded = (context.receivers.root(owner) or "").endswith(".load_word2vec_format")
    if not (is_loaded or code_of(owner).endswith(".wv")):
        return updated
    context.report(original, "changed", "renamed", f"gensim's .{old} is now .{_WORD_VECTORS[old]}")
    return updated.with_changes(attr=cst.Name(_WORD_VECTORS[old]))


@on_node(cst.Subscript, cst.ComparisonTarget, cst.Attribute, trigger=r"\bgensim\b")
def vectors_of_a_model(
    context: Context, original: cst.CSTNode, updated: cst.CSTNode
) -> cst.CSTNode:
    match original:
        case cst.ComparisonTarget(operator=cst.In() | cst.NotIn()):
            side = "comparator"
        case cst.Subscript() | cst.Attribute(attr=cst.Name("most_similar" | "similarity")):
            side = "value"
        case _:
            return updated
    if "gensim" not in context.code or type(updated) is not type(original):
        return updated
    sources = context.values.sources(getattr(original, side))
    makers = [source and context.receivers.origin(source) for source in sources]
    if not makers or not all(_WORD_MODEL.fullmatch(maker or "") for maker in makers):
        return updated
    context.report(original, "changed", "renamed", "a model of gensim now has its words in .wv")
    return updated.with_changes(**{side: cst.Attribute(getattr(updated, side), cst.Name("wv"))})


@on_node(cst.Call, when=method_named("warpAffine", "warpPerspective"), trigger=r"\bcv2\.warp")
def warped_image(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if context.has_old_libraries and code_of(original.func).startswith("cv2."):
        message = "OpenCV 5 interpolates this otherwise; for the old pixels, install OpenCV 4"
        context.report(original, "check", "numbers-changed", message)
    return updated
