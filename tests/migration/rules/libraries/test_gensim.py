"""gensim 4's names."""

from tf_optzoo_migration import migrate_source


def test_a_model_of_gensim_is_asked_through_its_vectors():
    text = (
        "from gensim.models import Word2Vec\nmodel = Word2Vec(a)\nvectors = model.wv\n"
        "print({0}[w] if w in {0} else vectors[w], {0}.most_similar(w), model.vector_size)\n"
    )
    assert migrate_source(text.format("model")).text == text.format("model.wv")


def test_gensim_gets_its_new_names():
    text = "from gensim.models import Word2Vec\nlen(Word2Vec(a, size=2, iter=1).wv.vocab)\n"
    ported = migrate_source(text).text
    assert ported.endswith("len(Word2Vec(a, vector_size=2, epochs=1).wv.key_to_index)\n")
