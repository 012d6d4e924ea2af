from dataclasses import KW_ONLY

from keras import ops

from ..hyperparameters import ScheduledFraction
from ..parts import MatrixView, Slot, Step, Tensor, Tensors, average, norm, ratio_or, root
from .muon import Muon


class NorMuon(Muon):
    """`Muon` with steps of about the same size for all output units of a matrix.

    Try it wherever you would use Muon. It keeps one more number for each output unit, and the same
    learning rate suits both.

        b = momentum·b + g
        O = orthogonalize(g + momentum·b)
        v = unit_beta·v + (1 − unit_beta)·(the mean of O² over each unit's inputs)
        U = O/(√v + 1e-8)
        w −= lr·scale·U·‖O‖/‖U‖

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `‖·‖` is the norm over
    one matrix. `orthogonalize`, `scale` and the choice of matrices are those of `Muon`, and so are
    the defaults. The authors' code has a learning rate of 0.02.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        momentum: The decay of the momentum `b`. Defaults to 0.95.
        nesterov: Whether to use Nesterov momentum. `False` orthogonalizes `b` itself.
            Defaults to `True`.
        newton_schulz_steps: The number of iterations that orthogonalize. Defaults to 5.
        scaling: `"adamw"` scales by `0.2·√max(inputs, outputs)`, which gives steps of about AdamW's
            size. `"original"` scales by `√max(1, outputs/inputs)`. Defaults to `"adamw"`.
        beta_1: The decay of the momentum, for the variables that AdamW updates. Defaults to 0.9.
        beta_2: The decay of the second moment, for those variables. Defaults to 0.999.
        epsilon: Keeps AdamW's denominator above zero, as in Keras. Defaults to 1e-7.
        coefficients: The coefficients of the iteration: `"original"`; `"polar_express"`, which
            comes closer to an orthogonal matrix; or `"cubic"`, which is cheaper. The last two need
            five iterations or more. Defaults to `"original"`.
        newton_schulz_dtype: `"bfloat16"` iterates in that type, which suits accelerators.
            Defaults to `None`, which is the type of the rest of the update.
        unit_beta: The decay of each unit's second moment `v`. Defaults to 0.95.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.NorMuon(3e-3, weight_decay=0.1), loss="mse")

    References:
        - Li et al., 2025, "NorMuon: Making Muon more efficient and scalable",
          [arXiv 2510.05491](https://arxiv.org/abs/2510.05491).
        - [The authors' code](https://github.com/zichongli5/NorMuon)
    """

    _: KW_ONLY
    unit_beta: ScheduledFraction = 0.95

    def matrix_slots(self, matrix: MatrixView) -> dict[str, Slot]:
        count, _, outputs = matrix.stacked_shape
        return {"unit_moment": Slot(shape=(count, 1, outputs), axes=(None, None, None))}

    def direction(self, orthogonal: Tensor, slots: Tensors, step: Step) -> tuple[Tensor, Tensors]:
        squares = ops.sum(orthogonal * orthogonal, axis=1, keepdims=True) / orthogonal.shape[1]
        moment = average(slots["unit_moment"], squares, step.unit_beta)
        even = orthogonal / root(moment, 1e-8)
        size = ratio_or(0.0, norm(orthogonal, (1, 2)), norm(even, (1, 2)))
        return even * size, {"unit_moment": moment}
