"""The algorithms, one a file."""

import keras

from .adabelief import AdaBelief
from .adadelta import Adadelta
from .adafactor import Adafactor
from .adagrad import Adagrad
from .adam import Adam, AdamW, AMSGrad
from .adam_l21 import AdamL21
from .adamax import Adamax
from .adan import Adan
from .add_sign import AddSign
from .ademamix import AdEMAMix
from .cocob import COCOB
from .conditional_gradient import ConditionalGradient
from .damped_sgd import DampedSGD
from .ftml import FTML
from .ftrl import Ftrl
from .kl_shampoo import KLShampoo
from .lamb import LAMB
from .lars import LARS
from .lion import Lion
from .momentum_clip import MomentumClip
from .msvag import MSVAG
from .muon import Muon
from .nadam import Nadam
from .neumann import Neumann
from .normuon import NorMuon
from .novograd import NovoGrad
from .power_sign import PowerSign
from .prodigy import Prodigy
from .projected_gd import ProjectedGD
from .proximal_adagrad import ProximalAdagrad
from .rectified_adam import RectifiedAdam
from .rmsprop import RMSprop, RMSpropCentered
from .schedule_free import ScheduleFreeAdamW
from .sgd import SGD, Momentum
from .soap import SOAP
from .yellowfin import YellowFin
from .yogi import Yogi

__all__ = [
    "COCOB",
    "FTML",
    "LAMB",
    "LARS",
    "MSVAG",
    "SGD",
    "SOAP",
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
    "Ftrl",
    "KLShampoo",
    "Lion",
    "Momentum",
    "MomentumClip",
    "Muon",
    "Nadam",
    "Neumann",
    "NorMuon",
    "NovoGrad",
    "PowerSign",
    "Prodigy",
    "ProjectedGD",
    "ProximalAdagrad",
    "RMSprop",
    "RMSpropCentered",
    "RectifiedAdam",
    "ScheduleFreeAdamW",
    "YellowFin",
    "Yogi",
]

for _name in __all__:
    keras.saving.register_keras_serializable("tf_optzoo")(globals()[_name])
