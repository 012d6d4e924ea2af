import json
import random

import h5py
import networkx as nx
import numpy as np
import scipy
import scipy.misc
import tensorflow as tf
from PIL import Image
from sklearn import cross_validation
from sklearn.cross_validation import train_test_split
from sklearn.externals import joblib
from sklearn.metrics.classification import accuracy_score
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.linear_assignment_ import linear_assignment

tf.reset_default_graph()
graph = nx.from_numpy_matrix(np.array([[0, 1, 0, 0], [1, 0, 2, 0], [0, 2, 0, 0], [0, 0, 0, 0]]))
graph.node[0]["size"] = 3
links = nx.adjacency_matrix(graph)
with h5py.File("data.h5", "w") as file:
    file["x"] = [1.0, 2.0]
    stored = file["x"].value
joblib.dump([4, 5], "pair")
with open("text", "w") as lines:
    lines.write("7")
pixels = (np.arange(48).reshape(4, 4, 3) * 5).astype(np.uint8)
picture = Image.fromarray(pixels).convert("L")
labels = np.array([0, 0, 0, 1])
result = [
    (links * links).todense(),
    nx.to_numpy_matrix(graph) * nx.to_scipy_sparse_matrix(graph, format="coo").todense(),
    [len(part) for part in nx.connected_component_subgraphs(graph)],
    graph.node[0]["size"],
    stored,
    joblib.load("pair"),
    int(open("text", "rU").read()),
    picture.resize((3, 3)),
    picture.resize((2, 2), Image.ANTIALIAS),
    scipy.misc.toimage(pixels[0] / 100.0, cmin=0, cmax=1),
    scipy.misc.bytescale(np.arange(4.0), high=100),
    scipy.misc.imrotate(pixels, 90),
    scipy.cumsum(scipy.ones(3)),
    train_test_split(np.arange(8), test_size=0.25, random_state=0)[1],
    [test for _, test in cross_validation.KFold(6, 3, shuffle=True, random_state=0)],
    accuracy_score([0, 1], [0, 0], False),
    OneHotEncoder(sparse=False).fit_transform(labels[:, None]),
    compute_class_weight("balanced", np.arange(2), labels),
    linear_assignment(np.array([[4, 1], [2, 5]])),
    np.vstack(row * 2 for row in pixels[0]),
    np.stack(map(np.sqrt, [1.0, 4.0])),
    np.sum(n for n in range(4)),
    np.asfarray([1]),
    sorted(random.sample({1, 2, 3} - {2}, 2)),
]
print(json.dumps([np.array(part).tolist() for part in result]))
