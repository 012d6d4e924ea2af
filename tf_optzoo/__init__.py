"""Compiled, distribution-safe optimizers for Keras 3."""

from . import _requirements  # noqa: F401  (it checks Keras' version first)

# isort: split
from . import addons, clipping, distribute, hyperparameters, losses, parts, pruning, schedules
from ._engine.optimizer import Optimizer
from ._engine.options.groups import Group, fine_tuning
from ._engine.types import Slot, Step
from .comparison import compare
from .diagnostics import Diagnostics
from .evaluation import EvaluationWeights, refresh_batch_norm
from .input_optimization import optimize_input
from .layer_wise_decay import layer_decay
from .lookup import get
from .matrices import matrix_groups
from .optimizers import (
    COCOB,
    FTML,
    LAMB,
    LARS,
    MSVAG,
    SGD,
    SOAP,
    AdaBelief,
    Adadelta,
    Adafactor,
    Adagrad,
    Adam,
    Adamax,
    AdamL21,
    AdamW,
    Adan,
    AddSign,
    AdEMAMix,
    AMSGrad,
    ConditionalGradient,
    DampedSGD,
    Ftrl,
    KLShampoo,
    Lion,
    Momentum,
    MomentumClip,
    Muon,
    Nadam,
    Neumann,
    NorMuon,
    NovoGrad,
    PowerSign,
    Prodigy,
    ProjectedGD,
    ProximalAdagrad,
    RectifiedAdam,
    RMSprop,
    RMSpropCentered,
    ScheduleFreeAdamW,
    YellowFin,
    Yogi,
)
from .quasi_newton import lbfgs
from .range_test import find_learning_rate
from .sharpness_aware import SharpnessAwareMinimization
from .takeover import from_keras
from .wrappers import SWA, Lookahead, LossScaleOptimizer, MovingAverage

__version__ = "0.2.0"

__all__ = [
    "COCOB",
    "FTML",
    "LAMB",
    "LARS",
    "MSVAG",
    "SGD",
    "SOAP",
    "SWA",
    "AMSGrad",
    "AdEMAMix",
    "AdaBelief",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamL21",
    "AdamW",
    "Adamax",
    "Adan",
    "AddSign",
    "ConditionalGradient",
    "DampedSGD",
    "Diagnostics",
    "EvaluationWeights",
    "Ftrl",
    "Group",
    "KLShampoo",
    "Lion",
    "Lookahead",
    "LossScaleOptimizer",
    "Momentum",
    "MomentumClip",
    "MovingAverage",
    "Muon",
    "Nadam",
    "Neumann",
    "NorMuon",
    "NovoGrad",
    "Optimizer",
    "PowerSign",
    "Prodigy",
    "ProjectedGD",
    "ProximalAdagrad",
    "RMSprop",
    "RMSpropCentered",
    "RectifiedAdam",
    "ScheduleFreeAdamW",
    "SharpnessAwareMinimization",
    "Slot",
    "Step",
    "YellowFin",
    "Yogi",
    "addons",
    "clipping",
    "compare",
    "distribute",
    "find_learning_rate",
    "fine_tuning",
    "from_keras",
    "get",
    "hyperparameters",
    "layer_decay",
    "lbfgs",
    "losses",
    "matrix_groups",
    "optimize_input",
    "parts",
    "pruning",
    "refresh_batch_norm",
    "schedules",
]
