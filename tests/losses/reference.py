"""The losses' formulas in float64 NumPy and plain loops. Nothing is shared with the library."""

import numpy as np


def smooth_l1(x, delta):
    return np.where(abs(x) <= delta, x**2 / (2 * delta), abs(x) - delta / 2)


def cosine_similarity(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def q_learning(q_values, actions, targets):
    return np.mean([(t - q[a]) ** 2 for q, a, t in zip(q_values, actions, targets, strict=True)])


def policy_gradient(logits, actions, rewards):
    rows = zip(logits, actions, rewards, strict=True)
    return sum(-np.log(np.exp(z[a]) / np.exp(z).sum()) * r for z, a, r in rows)


def logit_matching(student, teacher):
    return 0.5 * ((teacher - student) ** 2).sum() / len(student)


def sigmoid_distillation(student, teacher, labels, temperature, hard_weight):
    s, t, y = student / temperature, teacher / temperature, np.eye(student.shape[1])[labels]
    p = 1 / (1 + np.exp(-s))
    hard = -(y * np.log(p) + (1 - y) * np.log(1 - p)).sum()
    return (hard_weight * hard + (1 - hard_weight) * (0.5 * (s - t) ** 2).sum()) / len(s)


def iou(a, b):
    overlap = 1.0
    for axis in (0, 1):
        low = max(box[axis] - box[axis + 2] / 2 for box in (a, b))
        high = min(box[axis] + box[axis + 2] / 2 for box in (a, b))
        overlap *= max(high - low, 0)
    return overlap and overlap / (a[2] * a[3] + b[2] * b[3] - overlap)


def yolo(truths, predictions, classes, coordinate, no_object):
    total = 0.0
    for truth, prediction in zip(truths, predictions, strict=True):
        label, box, cells = np.split(truth, [classes, classes + 4])
        for has_object, cell in zip(cells, prediction.reshape(len(cells), -1), strict=True):
            scores, confidences, *boxes = np.split(cell, [classes, classes + 2, classes + 6])
            best = np.argmax([iou(own, box) for own in boxes]) if has_object else None
            total += has_object * ((scores - label) ** 2).sum()
            for i, confidence in enumerate(confidences):
                if i == best:
                    total += coordinate * ((boxes[i] - box) ** 2).sum() + (confidence - 1) ** 2
                else:
                    total += no_object * confidence**2
    return total / len(truths)


def finite_differences(function, x, step=1e-6):
    result = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        shift = np.zeros(x.shape)
        shift[index] = step
        result[index] = np.sum(function(x + shift) - function(x - shift)) / (2 * step)
    return result
