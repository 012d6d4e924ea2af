import json
import os
import random

import numpy as np
import pandas as pd
import tensorflow as tf
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import MinMaxScaler

tf.placeholder(tf.float32)
frame = pd.DataFrame({"age": [1.0, None], "name": ["a1", "b22"]})
frame["age"].fillna(3, inplace=True)
results = [frame["age"].tolist(), frame["name"].str.replace("[0-9]", "").str.len().tolist()]
results.append(pd.value_counts([1, 1, 2]).tolist())
results.append(MinMaxScaler(feature_range=(-1, 1)).fit_transform([[1], [3]]).tolist())
results.append(CountVectorizer().fit(["aa bb"]).get_feature_names().index("bb"))
results.append(np.array([1, 2], copy=False).tolist())
results.append(np.in1d([[1, 2]], [2]).astype(int).tolist())
memory = [[np.ones(2), 1.0, True] for _ in range(3)]
batch = random.sample(memory, 2)
results += [list(np.shape(batch)), np.transpose(batch)[1].tolist()]
np.save("memory.npy", batch)
os.remove("memory.npy")
print(json.dumps(results))
