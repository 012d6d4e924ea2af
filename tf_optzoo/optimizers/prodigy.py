from keras import ops

from ..hyperparameters import Positive, Scheduled, ScheduledFraction, ScheduledPositive
from ..parts import (
    MOMENTS,
    DecaysInRule,
    Optimizer,
    Shape,
    Slot,
    Step,
    Tensor,
    Tensors,
    ratio_or,
    root,
    toward,
)


class Prodigy(DecaysInRule, Optimizer):
    """Adam that finds its own learning rate, from how far the weights have moved.

    Choose it when you cannot afford to search for a learning rate. It keeps twice Adam's state.

        m = beta_1·m + (1 − beta_1)·d·g
        v = beta_2·v + (1 − beta_2)·d²·g²
        r = beta_3·r + lr·d²·⟨g, w₀ − w⟩,  s = beta_3·s + lr·d²·g
        w −= lr·d·(m/(√v + d·epsilon) + weight_decay·w)
        d = max(d, d_coefficient·r/‖s‖₁)

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. `d` is the estimated
    step size, and `w₀` is the initial weight. The inner product `⟨·,·⟩` and the L1 norm `‖·‖₁` are
    over the whole model.

    Args:
        learning_rate: A factor on `d`. Leave it at 1, or give a schedule that starts there.
            Defaults to 1.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the second moment `v`. Defaults to 0.999.
        beta_3: The decay of the sums `r` and `s`. Defaults to `None`, which means `√beta_2`.
        epsilon: A small number that keeps the denominator above zero. Defaults to 1e-8.
        initial_d: The first value of `d`. Defaults to 1e-6.
        d_coefficient: A factor on the estimate. Tune this instead of the learning rate.
            Defaults to 1.
        bias_correction: Whether to apply Adam's bias correction. Defaults to `False`.
        safeguard_warmup: Whether to leave the learning rate out of `s`, so that a warm-up does not
            inflate `d`. Defaults to `False`.
        weight_decay: The strength of the weight decay, which `lr·d` multiplies. Defaults to `None`.

    Example:
        >>> schedule = keras.optimizers.schedules.CosineDecay(1.0, decay_steps=10_000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Prodigy(schedule), loss="mse")

    References:
        - Mishchenko and Defazio, 2023, "Prodigy: An Expeditiously Adaptive Parameter-Free Learner",
          [arXiv 2306.06101](https://arxiv.org/abs/2306.06101).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/contrib/_prodigy.py)
    """

    learning_rate: Scheduled = 1.0
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledFraction = 0.999
    beta_3: ScheduledFraction | None = None
    epsilon: Scheduled = 1e-8
    initial_d: Positive = 1e-6
    d_coefficient: ScheduledPositive = 1.0
    bias_correction: bool = False
    safeguard_warmup: bool = False

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        # Not factorable: its large rate would magnify the noise of a momentum in four bits.
        return MOMENTS | {
            "second_moment": Slot(nonnegative=True),
            "gradient_sum": Slot(),
            "origin": Slot(full_precision=True),
        }

    def whole_model_state(self) -> dict[str, Slot]:
        return {"d": Slot(self.initial_d), "numerator": Slot()}

    def step_scalars(self, step: Step) -> Tensors:
        d = step.state["d"]
        # `d` grows exponentially at first, and any rounding of the decays with it.
        shares = {f"share_{i}": step.one_minus(f"beta_{i}") for i in (1, 2)}
        size = d * step.learning_rate
        if self.bias_correction:
            first, second = (-ops.expm1(step.count * ops.log1p(-x)) for x in shares.values())
            size = size * ops.sqrt(second) / first
        growth = d / self.initial_d  # `r` and `s` are kept in this unit, against underflow.
        return shares | {
            "size": size,
            "beta_3": step.beta_2**0.5 if step.beta_3 is None else step.beta_3,
            "progress_weight": growth * size,
            "sum_weight": growth * (d if self.safeguard_warmup else size),
        }

    def _tallies(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        return {
            "origin": ops.where(step.first, weight, slots["origin"]),
            "gradient_sum": step.beta_3 * slots["gradient_sum"] + step.sum_weight * gradient,
        }

    def measure(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        new = self._tallies(gradient, weight, slots, step)
        return {
            "progress": step.progress_weight * ops.sum(gradient * (new["origin"] - weight)),
            "spread": ops.sum(ops.abs(new["gradient_sum"])),
        }

    def advance(self, totals: Tensors, step: Step) -> Tensors:
        numerator = step.beta_3 * step.state["numerator"] + totals["progress"]
        estimate = step.d_coefficient * ratio_or(0.0, numerator, totals["spread"])
        return {"numerator": numerator, "d": ops.maximum(step.state["d"], estimate)}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        scaled = step.previous_state["d"] * gradient
        new = {
            "momentum": toward(slots["momentum"], scaled, step.share_1),
            "second_moment": toward(slots["second_moment"], scaled * scaled, step.share_2),
        }
        direction = new["momentum"] / root(new["second_moment"], step.state["d"] * step.epsilon)
        change = step.size * (direction + step.weight_decay * weight)
        return weight - change, new | self._tallies(gradient, weight, slots, step)
