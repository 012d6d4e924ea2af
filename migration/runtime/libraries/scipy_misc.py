"""The image functions that SciPy 1.3 removed from ``scipy.misc``, on Pillow as they were."""


def _bytescale(data, cmin=None, cmax=None, high=255, low=0):
    """Stretch any type but uint8 over the bytes, as scipy.misc.bytescale did."""
    import numpy as np

    if data.dtype == np.uint8:
        return data
    cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
    scaled = (data - float(cmin)) * ((high - low) / (float(cmax) - float(cmin) or 1)) + low
    return (scaled.clip(low, high) + 0.5).astype(np.uint8)


def _toimage(arr, high=255, low=0, cmin=None, cmax=None, pal=None, mode=None, channel_axis=None):
    """Return a Pillow image of an array, as scipy.misc.toimage did."""
    import numpy as np
    from PIL import Image

    array = np.asarray(arr)
    if mode == "F":
        return Image.fromarray(array.astype(np.float32))
    array = _bytescale(array, cmin, cmax, high, low)
    if array.ndim == 3 and channel_axis is None and array.shape[2] not in (3, 4):
        channel_axis = array.shape.index(3 if 3 in array.shape else 4)
    image = Image.fromarray(array if channel_axis is None else np.moveaxis(array, channel_axis, 2))
    if pal is not None:
        image.putpalette(np.asarray(pal, np.uint8).tobytes())
    return image


def _resampling(interp):
    """Return Pillow's number for a filter of scipy.misc."""
    return {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}[interp]


def _imrotate(arr, angle, interp="bilinear"):
    """Turn an image counterclockwise by some degrees, as scipy.misc.imrotate did."""
    import numpy as np

    return np.array(_toimage(arr).rotate(angle, _resampling(interp)))


def _imread(name, flatten=False, mode=None):
    """Read an image file into an array, as scipy.misc.imread did."""
    import numpy as np
    from PIL import Image

    with Image.open(name) as image:
        if mode or image.mode == "P":
            image = image.convert(mode or ("RGBA" if "transparency" in image.info else "RGB"))
        if flatten or image.mode == "1":
            image = image.convert("F" if flatten else "L")
        return np.array(image)


def _imsave(name, arr, format=None):
    """Write an array as an image file, as scipy.misc.imsave did."""
    _toimage(arr).save(name, format)


def _imresize(arr, size, interp="bilinear", mode=None):
    """Resize to a percentage, a fraction or a height and a width, as scipy.misc.imresize did."""
    import numbers

    import numpy as np

    image = _toimage(arr, mode=mode)
    if isinstance(size, numbers.Real):
        scale = size / 100 if isinstance(size, numbers.Integral) else size
        size = image.height * scale, image.width * scale
    return np.array(image.resize((int(size[1]), int(size[0])), _resampling(interp)))


def _compare_ssim(X, Y, win_size=None, data_range=None, multichannel=False, **options):
    """Return two images' structural similarity, as skimage.measure.compare_ssim did."""
    from skimage.metrics import structural_similarity

    if data_range is None and X.dtype.kind == "f":
        data_range = 2
    options |= {"win_size": win_size, "channel_axis": -1 if multichannel else None}
    return structural_similarity(X, Y, data_range=data_range, **options)
