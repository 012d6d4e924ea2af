"""What imgaug 0.4 needs in order to run on NumPy 2."""


def _mend_imgaug():
    """Put back the names of NumPy that imgaug 0.4, its last release, needs."""
    import numpy as np

    np.sctypes = {
        "int": [np.int8, np.int16, np.int32, np.int64],
        "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
        "float": [np.float16, np.float32, np.float64, np.longdouble],
    }
    np.complex = complex
