"""Losses and gradient clipping, as they were written for TensorFlow 0.x."""

import tensorflow as tf


def smooth_l1(x, delta=1.0):
    size = tf.abs(x)
    return tf.select(size <= delta, tf.div(tf.square(x), 2.0 * delta), size - 0.5 * delta)


def cosine_similarity(a, b):
    try:
        product = tf.multiply(a, b)
    except AttributeError:  # before 0.12
        product = tf.mul(a, b)
    dot = tf.reduce_sum(product, reduction_indices=1)
    squares = tf.mul(tf.reduce_sum(tf.square(a), 1), tf.reduce_sum(tf.square(b), 1))
    return tf.div(dot, tf.sqrt(tf.maximum(squares, 1e-24)))


def q_learning_loss(q_values, one_hot_actions, targets):
    chosen = tf.reduce_sum(tf.mul(q_values, one_hot_actions), reduction_indices=1)
    return tf.reduce_mean(tf.square(tf.sub(tf.stop_gradient(targets), chosen)))


def cross_entropy_reward_loss(logits, actions, rewards):
    surprise = tf.nn.sparse_softmax_cross_entropy_with_logits(logits, actions)
    return tf.reduce_sum(tf.mul(surprise, rewards))


def logit_matching_loss(student, teacher):
    batch = tf.to_float(tf.shape(student)[0])
    return tf.div(tf.nn.l2_loss(tf.sub(teacher, student)), batch)


def noisy_teacher(logits, probability, stddev, seed=None):
    rows = tf.pack([tf.shape(logits)[0], 1])
    # Dropout scales what it keeps by 1 / keep_prob; the product undoes that.
    chosen = tf.nn.dropout(tf.ones(rows), keep_prob=probability, seed=seed) * probability
    return tf.mul(logits, 1.0 + chosen * tf.random_normal(rows, stddev=stddev, seed=seed))


def sigmoid_distillation_loss(student, teacher, labels, temperature, hard_weight):
    student = student / temperature
    teacher = tf.stop_gradient(teacher / temperature)
    one_hot = tf.one_hot(labels, student.get_shape()[1].value)
    hard = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(student, one_hot))
    soft = tf.nn.l2_loss(tf.sub(student, teacher))
    batch = tf.to_float(tf.shape(student)[0])
    return tf.div(hard_weight * hard + (1.0 - hard_weight) * soft, batch)


def _overlap(boxes, truth):
    """Intersection over union of boxes given as centre x, centre y, width, height."""
    centre, size = tf.split(2, 2, boxes)
    true_centre, true_size = tf.split(2, 2, truth)
    low = tf.maximum(centre - 0.5 * size, true_centre - 0.5 * true_size)
    high = tf.minimum(centre + 0.5 * size, true_centre + 0.5 * true_size)
    shared = tf.reduce_prod(tf.maximum(high - low, 0.0), reduction_indices=2)
    union = tf.reduce_prod(size, 2) + tf.reduce_prod(true_size, 2) - shared
    return tf.div(shared, tf.maximum(union, 1e-12))


def yolo_v1_loss(truth, prediction, grid=7, classes=20, lambda_coordinate=5.0, lambda_no_object=0.5):
    cells = tf.reshape(prediction, [-1, grid * grid, classes + 10])
    true_box = tf.expand_dims(truth[:, classes:classes + 4], dim=1)
    in_cell = tf.expand_dims(truth[:, classes + 4:], dim=2)
    own = tf.reduce_sum(tf.mul(cells, in_cell), reduction_indices=1)
    boxes = tf.reshape(own[:, classes + 2:], [-1, 2, 4])
    responsible = tf.one_hot(tf.argmax(_overlap(boxes, true_box), dimension=1), 2)

    box_error = tf.reduce_sum(tf.square(boxes - true_box), reduction_indices=2)
    confidence_error = tf.square(own[:, classes:classes + 2] - 1.0)
    found = tf.reduce_sum(responsible * (lambda_coordinate * box_error + confidence_error), 1)
    named = tf.reduce_sum(tf.square(own[:, :classes] - truth[:, :classes]), 1)
    idle = 1.0 - in_cell * tf.expand_dims(responsible, 1)
    imagined = tf.reduce_sum(idle * tf.square(cells[:, :, classes:classes + 2]), [1, 2])
    return tf.reduce_mean(found + named + lambda_no_object * imagined)


def clip_by_magnitude(gradient, low, high):
    """Keep each element's sign, and bring its magnitude into [low, high]."""
    return tf.mul(tf.sign(gradient), tf.clip_by_value(tf.abs(gradient), low, high))
