import json

import numpy as np
import skimage.transform
import tensorflow as tf
from skimage.color import rgb2grey

tf.placeholder(tf.float32)
shades = np.linspace(0, 1, 12).reshape(2, 2, 3)
results = []
results.append(rgb2grey(shades).tolist())
results.append(list(skimage.transform.rescale(shades, 2, multichannel=True).shape))
print(json.dumps(results))
