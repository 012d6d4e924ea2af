"""Print the value of each loss in a folder's losses.py, on TensorFlow 0.12 or on today's.

Usage: python evaluate.py legacy|ported
"""

import json
import os
import runpy
import sys

import numpy as np
import tensorflow as tf


def wave(phase: float, *shape: int) -> tf.Tensor:
    angles = phase + 1.7 * np.arange(np.prod(shape))
    return tf.constant(2 * np.sin(angles).reshape(shape), tf.float32)


def evaluate(folder: str) -> dict:
    losses = runpy.run_path(os.path.join(folder, "losses.py"))
    student, teacher, labels = wave(0, 3, 4), wave(1, 3, 4), tf.constant([2, 0, 3])
    truth = [[1, 0, 0.5, 0.4, 0.6, 0.9, 0, 0, 1, 0], [0, 1, 0.7, 0.6, 0.8, 0.5, 0, 1, 0, 0]]
    arguments = {
        "smooth_l1": (student, 0.8),
        "cosine_similarity": (student, teacher),
        "q_learning_loss": (student, tf.one_hot(labels, 4), wave(2, 3)),
        "cross_entropy_reward_loss": (student, labels, wave(3, 3)),
        "logit_matching_loss": (student, teacher),
        # Random streams differ between versions, so the noise is turned off.
        "noisy_teacher": (teacher, 1.0, 0.0),
        "sigmoid_distillation_loss": (student, teacher, labels, 2.0, 0.3),
        "yolo_v1_loss": (tf.constant(truth), 0.5 * tf.abs(wave(4, 2, 48)), 2, 2),
        "clip_by_magnitude": (student, 0.5, 1.5),
    }
    values = {name: losses[name](*given) for name, given in arguments.items()}
    if hasattr(tf, "Session"):
        values = tf.Session().run(values)
    return {name: np.asarray(value).tolist() for name, value in values.items()}


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else os.path.join(os.path.dirname(__file__), "ported")
    print(json.dumps(evaluate(folder)))
