"""What scikit-learn removed."""


def _folds(n, n_folds=3, shuffle=False, random_state=None):
    """Return each fold's training and test indices, as cross_validation.KFold did."""
    from sklearn.model_selection import KFold

    splitter = KFold(n_folds, shuffle=shuffle, random_state=random_state if shuffle else None)
    return list(splitter.split(range(n)))


def _linear_assignment(X):
    """Return the cheapest pairs of a row and a column, as scikit-learn's linear_assignment did."""
    import numpy as np
    from scipy.optimize import linear_sum_assignment

    return np.column_stack(linear_sum_assignment(X))
