"""The scikit-learn estimators of ``keras.wrappers``, which Keras 2.13 removed."""


class _KerasEstimator:
    """Build a model anew at each fit, and give each function the settings that it names."""

    def __init__(self, build_fn=None, **sk_params):
        self.build_fn, self.sk_params = build_fn, sk_params

    def __sklearn_tags__(self):
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def __sklearn_is_fitted__(self):
        return hasattr(self, "model")

    def get_params(self, deep=True):
        return self.sk_params | {"build_fn": self.build_fn}

    def set_params(self, **params):
        self.sk_params.update(params)
        return self

    def filter_sk_params(self, fn, override=None):
        import inspect

        taken = inspect.signature(fn).parameters
        return {name: v for name, v in self.sk_params.items() if name in taken} | (override or {})

    def _run(self, method, *data, **options):
        return method(*data, **self.filter_sk_params(method, options))

    def _targets(self, y):
        import numpy as np

        loss = getattr(self.model.loss, "__name__", self.model.loss)
        if loss == "categorical_crossentropy" and np.ndim(y) != 2:
            return np.eye(self.model.output_shape[-1])[np.asarray(y, int)]
        return y

    def fit(self, x, y, **kwargs):
        self.model = self._run(self.build_fn or self.__call__)
        return self._run(self.model.fit, x, self._targets(y), **kwargs)


class _KerasRegressor(_KerasEstimator):
    """A Keras model as a regressor of scikit-learn, whose score is the negative loss."""

    def predict(self, x, **kwargs):
        return self._run(self.model.predict, x, **kwargs).squeeze()

    def score(self, x, y, **kwargs):
        results = self._run(self.model.evaluate, x, y, **kwargs)
        return -(results[0] if isinstance(results, list) else results)


class _KerasClassifier(_KerasEstimator):
    """A Keras model as a classifier of scikit-learn, whose score is its accuracy."""

    def fit(self, x, y, **kwargs):
        import numpy as np

        y = np.asarray(y)
        if y.ndim == 2 and y.shape[1] > 1:
            self.classes_ = np.arange(y.shape[1])
        else:
            self.classes_ = np.unique(y)
            y = np.searchsorted(self.classes_, y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y, **kwargs)

    def predict_proba(self, x, **kwargs):
        import numpy as np

        shares = self._run(self.model.predict, x, **kwargs)
        return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares

    def predict(self, x, **kwargs):
        shares = self._run(self.model.predict, x, **kwargs)
        return self.classes_[shares.argmax(-1) if shares.shape[-1] > 1 else (shares > 0.5) * 1]

    def score(self, x, y, **kwargs):
        import numpy as np

        targets = self._targets(np.searchsorted(self.classes_, y))
        results = np.atleast_1d(self._run(self.model.evaluate, x, targets, **kwargs))
        for name, value in zip(self.model.metrics_names, results, strict=True):
            if name in ("acc", "accuracy"):
                return value
        raise ValueError('a score needs a model that is compiled with metrics=["accuracy"]')
