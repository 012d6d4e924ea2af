"""Record a run of a TensorFlow program, for `optzoo-migrate verify` and `optzoo-migrate port`.

    python recorder.py OUT.npz [--updates 3] [--seconds 120] [--start OLD.npz] -- train.py

Run it in the project's top folder. It needs only NumPy, and runs on Python 2.7 and 3, with
TensorFlow 0.12 or later. The recording holds arrays, and one JSON text that describes them.
The program runs in place with its weights held still, so what it saves is not trained.
"""

# These modules travel to old machines as one script, so they keep to what Python 2.7 can parse.

import os

if __name__ == "__main__":
    # NumPy's vectorized sorts break ties in another order than its old one.
    os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V3 X86_V4 AVX2 AVX512F AVX512_SKX")
    # oneDNN rounds each position in its own way, and so breaks the ties of a max pooling.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
