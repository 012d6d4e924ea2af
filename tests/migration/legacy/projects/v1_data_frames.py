import io
import json

import numpy as np
import pandas as pd
import tensorflow as tf

tf.reset_default_graph()
TEXT = "a b c\n1 2.5 x\n3 nan y\n5 6.5 x\n7 8 9 10 11\n"
frame = pd.read_csv(
    io.StringIO(TEXT), delim_whitespace=True, error_bad_lines=False, warn_bad_lines=False
)
column = pd.read_csv(io.StringIO("a\n1\n2\n"), ";", squeeze=True)
flags = pd.get_dummies(frame["c"]).values
frame = frame.drop("c", 1).fillna(method="ffill")
frame = frame.append({"a": 7, "b": 8}, ignore_index=True)
frame = frame.append(frame.ix[:1], ignore_index=True)
frame.ix[0, 1] = -1.0
grown = pd.DataFrame(columns=["n"])
grown = grown.append({"n": 2.0}, ignore_index=True)
values = frame[["b"]].values
values[0] += 1
result = [
    frame.as_matrix(),
    frame.as_matrix(["b"]),
    frame.ix[1:2, :1].values,
    frame.ix[frame.a > 3, "b"].values,
    frame.applymap(abs).values,
    column.values,
    flags - flags[0] // 2,
    values[1:],
    np.sqrt(grown.values),
]
print(json.dumps([part.tolist() for part in result]))
