"""gensim 4 keeps a model's words in ``.wv``, under new names."""

import re

import libcst as cst

from ...analysis.tree import code_of
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, on_node

_WORD_MODEL = re.compile(r"gensim\..*\.(Word2Vec|FastText)(\.load)?")
_WORD_VECTORS = {"vocab": "key_to_index", "index2word": "index_to_key", "syn0": "vectors"}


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
