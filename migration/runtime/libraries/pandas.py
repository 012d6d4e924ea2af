"""What pandas removed."""


def _appended(frame, other, ignore_index=False, verify_integrity=False, sort=False):
    """Return a frame or a series with more rows, as their append did."""
    import pandas as pd

    if isinstance(frame, pd.Index):
        return frame.append(other)
    parts = list(other) if isinstance(other, list | tuple) else [other]
    is_rows = isinstance(frame, pd.DataFrame) and not isinstance(parts[0], pd.DataFrame)
    parts = [pd.DataFrame(parts)] if is_rows else parts
    if frame.ndim == 1 or len(frame):
        return pd.concat([frame, *parts], ignore_index=ignore_index, sort=bool(sort))
    # An empty frame had no say in the columns' types.
    joined = pd.concat(parts, ignore_index=ignore_index)
    return joined.reindex(columns=frame.columns.union(joined.columns, sort=bool(sort)))


def _squeezed(frame):
    """Return a frame of one column as a series, as read_csv(squeeze=True) did."""
    return frame.squeeze("columns")


class _LabelsOrPositions:
    """Index as pandas' .ix did: integers are positions, unless the axis has them as labels."""

    def __init__(self, frame):
        self._frame = frame

    def _positions(self, key):
        import numpy as np

        found = []
        keys = key if isinstance(key, tuple) else (key,)
        for part, labels in zip(keys, self._frame.axes, strict=False):
            ends = [part.start or 0, part.stop or 0] if isinstance(part, slice) else part
            kind = np.asarray(ends).dtype.kind
            if kind == "b":
                found.append(np.asarray(part))
            elif kind in "iu" and labels.inferred_type != "integer":
                found.append(part)
            elif isinstance(part, slice):
                found.append(labels.slice_indexer(part.start, part.stop, part.step))
            elif np.ndim(part):
                found.append([labels.get_loc(label) for label in part])
            else:
                found.append(labels.get_loc(part))
        return tuple(found) if len(found) > 1 else found[0]

    def __getitem__(self, key):
        return self._frame.iloc[self._positions(key)]

    def __setitem__(self, key, value):
        self._frame.iloc[self._positions(key)] = value


def _rolling_mean(arg, window, min_periods=None, freq=None, center=False):
    """Return the moving mean of an array, a series or a frame, as pandas.rolling_mean did."""
    import pandas as pd

    if isinstance(arg, pd.Series | pd.DataFrame):
        return (
            (arg.resample(freq).mean() if freq else arg).rolling(window, min_periods, center).mean()
        )
    return _rolling_mean(pd.DataFrame(arg), window, min_periods, freq, center).values.reshape(
        arg.shape
    )
