"""Losses for regression, reinforcement learning, distillation and detection.

Functions are for custom loops. Classes that end in `Loss` go into `model.compile`, and the others
into `keras.distillation.Distiller`.
"""

from ._distances import SmoothL1Loss, cosine_similarity, smooth_l1
from ._distillation import (
    LogitMatchingLoss,
    SigmoidLabelLoss,
    logit_matching_loss,
    noisy_teacher,
    sigmoid_distillation_loss,
)
from ._distiller_modes import LogitMatching, NoisyTeacher, SigmoidDistillation
from ._reinforcement import (
    CrossEntropyRewardLoss,
    QLearningLoss,
    cross_entropy_reward_loss,
    q_learning_loss,
)
from ._yolo import YoloV1Loss, box_iou

__all__ = [
    "CrossEntropyRewardLoss",
    "LogitMatching",
    "LogitMatchingLoss",
    "NoisyTeacher",
    "QLearningLoss",
    "SigmoidDistillation",
    "SigmoidLabelLoss",
    "SmoothL1Loss",
    "YoloV1Loss",
    "box_iou",
    "cosine_similarity",
    "cross_entropy_reward_loss",
    "logit_matching_loss",
    "noisy_teacher",
    "q_learning_loss",
    "sigmoid_distillation_loss",
    "smooth_l1",
]
