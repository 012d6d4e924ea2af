"""The algorithms, one a file."""

from .adabelief import AdaBelief
from .adagrad import Adagrad
from .adam import Adam, AdamW, AMSGrad
from .adam_l21 import AdamL21
from .adan import Adan
from .add_sign import AddSign
from .ademamix import AdEMAMix
from .cocob import COCOB
from .conditional_gradient import ConditionalGradient
from .damped_sgd import DampedSGD
from .ftml import FTML
from .lamb import LAMB
from .lars import LARS
from .momentum_clip import MomentumClip
from .msvag import MSVAG
from .muon import Muon
from .nadam import Nadam
from .neumann import Neumann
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
    "Adagrad",
    "Adam",
    "AdamL21",
    "AdamW",
    "Adan",
    "AddSign",
    "ConditionalGradient",
    "DampedSGD",
    "Momentum",
    "MomentumClip",
    "Muon",
    "Nadam",
    "Neumann",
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
