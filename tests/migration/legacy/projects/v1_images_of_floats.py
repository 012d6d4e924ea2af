import json
import os

import imageio
import numpy as np
import skimage.transform
import tensorflow as tf
from skimage.color import rgb2grey

tf.placeholder(tf.float32)
shades = np.linspace(0, 1, 12).reshape(2, 2, 3)
results = []
for image in (shades, shades * 300 - 20, shades[..., :1]):
    imageio.imwrite("picture.png", image)
    results.append(imageio.imread("picture.png").tolist())
results.append(imageio.imread("picture.png", as_gray=True).tolist())
os.remove("picture.png")
results.append(rgb2grey(shades).tolist())
results.append(list(skimage.transform.rescale(shades, 2, multichannel=True).shape))
print(json.dumps(results))
