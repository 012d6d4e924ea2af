import math

from keras import ops

from .._engine.hyperparameters import Fraction, Positive, Scheduled
from .._engine.types import Tensor
from ._sign_agreement import SignAgreement


class PowerSign(SignAgreement):
    """As `AddSign`, with the agreement as an exponent.

        w −= lr·alpha^(f·sign(g)·sign(avg(g; beta)))·g

    Reference: Bello et al., 2017, arXiv 1709.07417.
    """

    learning_rate: Scheduled = 0.01
    beta: Fraction = 0.9
    alpha: Positive = math.e
    sign_decay: Scheduled | None = None

    def _scale(self, agreement: Tensor) -> Tensor:
        return ops.exp(math.log(self.alpha) * agreement)
