"""Two classes of ``tf.contrib`` that are plain Python."""


class _HParams:
    """Named settings, as tf.contrib.training.HParams held them."""

    def __init__(self, **values):
        vars(self).update(values)

    def __contains__(self, name):
        return name in vars(self)

    def __repr__(self):
        return f"HParams({sorted(vars(self).items())})"

    def values(self):
        return dict(vars(self))

    def get(self, key, default=None):
        return vars(self).get(key, default)

    def add_hparam(self, name, value):
        if name in self:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        setattr(self, name, value)

    def del_hparam(self, name):
        vars(self).pop(name, None)

    def set_hparam(self, name, value):
        is_widened = type(vars(self)[name]) is float and type(value) is int
        setattr(self, name, float(value) if is_widened else value)

    def override_from_dict(self, values_dict):
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values):
        import re

        def convert(text, like):
            if isinstance(like, bool):
                return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
            return text if like is None else type(like)(text)

        for name, text in re.findall(r"([\w.]+)\s*=\s*(\[[^\]]*\]|[^,]*)", values):
            if name not in self:
                raise ValueError(f"Unknown hyperparameter type for {name}")
            old = getattr(self, name)
            if isinstance(old, list | tuple):
                items = re.findall(r"[^\[\], ]+", text)
                setattr(self, name, [convert(item, old[0]) for item in items])
            else:
                setattr(self, name, convert(text, old))
        return self

    def parse_json(self, values_json):
        import json

        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent=None, separators=None, sort_keys=False):
        import json

        values = {name: value for name, value in vars(self).items() if not callable(value)}
        return json.dumps(values, indent=indent, separators=separators, sort_keys=sort_keys)


class _Vocabulary:
    """Words and their ids, as contrib.learn's CategoricalVocabulary gave them out."""

    def __init__(self, words=("<UNK>",)):
        self._reverse_mapping = list(words)
        self._mapping = {word: index for index, word in enumerate(words)}

    def __len__(self):
        return len(self._mapping)

    def get(self, category):
        return self._mapping.get(category, 0)

    def reverse(self, class_id):
        return self._reverse_mapping[class_id]


class _VocabularyProcessor:
    """Turn documents into rows of word ids, as contrib.learn's VocabularyProcessor did."""

    def __init__(self, max_document_length, min_frequency=0, vocabulary=None, tokenizer_fn=None):
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or _Vocabulary()
        self._tokenizer = tokenizer_fn or self._split

    @staticmethod
    def _split(documents):
        import re

        word = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w\-]+")
        return (word.findall(document) for document in documents)

    def fit(self, raw_documents, unused_y=None):
        import collections

        if len(self.vocabulary_) == 1:
            counts = collections.Counter(w for row in self._tokenizer(raw_documents) for w in row)
            words = [word for word, count in counts.items() if count > self.min_frequency]
            if self.min_frequency > 0:
                words.sort(key=lambda word: (-counts[word], word))
            self.vocabulary_ = _Vocabulary(["<UNK>", *(w for w in words if w != "<UNK>")])
        return self

    def transform(self, raw_documents):
        import numpy as np

        for words in self._tokenizer(raw_documents):
            ids = [self.vocabulary_.get(word) for word in words][: self.max_document_length]
            yield np.array(ids + [0] * (self.max_document_length - len(ids)), np.int64)

    def fit_transform(self, raw_documents, unused_y=None):
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents):
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename):
        import pickle

        # Plain values, because the script that restores them has its own copy of this class.
        tokenizer = None if self._tokenizer is self._split else self._tokenizer
        words = self.vocabulary_._reverse_mapping
        with open(filename, "wb") as file:
            pickle.dump((self.max_document_length, self.min_frequency, words, tokenizer), file)

    @classmethod
    def restore(cls, filename):
        import pickle

        with open(filename, "rb") as file:
            length, min_frequency, words, tokenizer = pickle.load(file)
        return cls(length, min_frequency, _Vocabulary(words), tokenizer)
