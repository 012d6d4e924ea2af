"""Run under an old TensorFlow: record each line of expressions.txt that is valid there."""
import json

from inputs import *

found = {}
with tf.Session() as sess:
    for line in open("expressions.txt").read().splitlines():
        try:
            found[line] = np.asarray(sess.run(eval(line))).tolist()
        except Exception:
            pass
with open(tf.__version__ + ".json", "w") as out:
    out.write("{\n" + ",\n".join(json.dumps({k: v})[1:-1] for k, v in found.items()) + "\n}\n")
