"""The MNIST reader of ``tensorflow.examples.tutorials.mnist``."""


class _MnistSplit:
    """Images and labels that are dealt out in batches, as by the MNIST tutorial's DataSet."""

    def __init__(self, images, labels):
        self.images, self.labels, self.num_examples = images, labels, len(images)
        self.epochs_completed = self._position = 0

    def _shuffle(self):
        import numpy as np

        order = np.random.permutation(self.num_examples)
        self.images, self.labels = self.images[order], self.labels[order]

    def next_batch(self, batch_size, fake_data=False, shuffle=True):
        import numpy as np

        if shuffle and not self.epochs_completed and not self._position:
            self._shuffle()
        start, self._position = self._position, self._position + batch_size
        images, labels = self.images[start : self._position], self.labels[start : self._position]
        if self._position > self.num_examples:
            self.epochs_completed += 1
            self._position -= self.num_examples
            if shuffle:
                self._shuffle()
            images = np.concatenate([images, self.images[: self._position]])
            labels = np.concatenate([labels, self.labels[: self._position]])
        return images, labels


def _read_data_sets(
    train_dir,
    fake_data=False,
    one_hot=False,
    dtype="float32",
    reshape=True,
    validation_size=5000,
    seed=None,
    source_url="https://storage.googleapis.com/cvdf-datasets/mnist/",
):
    """Read MNIST from train_dir as the tutorial did, downloading the files that are missing."""
    import collections
    import gzip
    import os
    import urllib.request

    import numpy as np

    def read(name):
        path = os.path.join(train_dir, name)
        if not os.path.exists(path):
            os.makedirs(train_dir, exist_ok=True)
            urllib.request.urlretrieve(source_url + name, path + ".part")
            os.replace(path + ".part", path)
        with gzip.open(path) as file:
            rank = file.read(4)[3]
            shape = np.frombuffer(file.read(4 * rank), ">i4")
            return np.frombuffer(file.read(), np.uint8).reshape(shape).copy()

    def load(part):
        if fake_data:
            images, labels = np.full((10000, 28, 28), 255, np.uint8), np.zeros(10000, np.uint8)
        else:
            images = read(part + "-images-idx3-ubyte.gz")
            labels = read(part + "-labels-idx1-ubyte.gz")
        images = images.reshape(len(images), -1) if reshape else images[..., None]
        if "float32" in str(dtype):
            images = images.astype(np.float32) * np.float32(1 / 255)
        return images, np.eye(10)[labels] if one_hot else labels

    if seed is not None:
        np.random.seed(seed)
    images, labels = load("train")
    return collections.namedtuple("Datasets", "train validation test")(
        _MnistSplit(images[validation_size:], labels[validation_size:]),
        _MnistSplit(images[:validation_size], labels[:validation_size]),
        _MnistSplit(*load("t10k")),
    )
