from keras import ops

from ..clipping import Clipper
from ..hyperparameters import (
    Fraction,
    Period,
    Positive,
    Scheduled,
    ScheduledFraction,
    ScheduledPositive,
)
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, average, correction, ratio_or
from ._soft_clip import SoftNormClip

_AVERAGES = ("square", "norm", "least", "most", "distance", "best_momentum", "best_rate")
_TINY, _HUGE = 1e-30, 1e30


def _cubic_gap(p: Tensor) -> Tensor:
    """`1 − x` for the root of `p·x = (1 − x)³`. Vieta's substitution fails here in float32."""
    p = ops.clip(p, 1e-24, 1e14)
    return 2 * ops.sqrt(p / 3) * ops.sinh(ops.arcsinh(1.5 * ops.sqrt(3 / p)) / 3)


class YellowFin(Optimizer):
    """Momentum SGD that tunes its own learning rate and momentum.

    Choose it to try momentum SGD without a search. With small batches the tuned learning rate runs
    high, and results vary by seed.

        u = tuned_momentum·u − lr·tuned_rate·g
        w += u

    Here `w` is a weight, `g` is its gradient, and `lr` is `learning_rate`. From moving averages,
    the tuner estimates the range of the curvature, the gradient's variance and the distance to the
    optimum. It then picks the two tuned values that would be best on a noisy quadratic.

    Args:
        learning_rate: A factor on the tuned learning rate, so that schedules and callbacks work.
            Defaults to 1.
        initial_rate: The tuned learning rate of the first update. Defaults to 0.1.
        initial_momentum: The tuned momentum of the first update. Defaults to 0.
        beta: The decay of every average. Defaults to 0.999.
        window_size: The number of recent squared norms whose extremes stand for the curvature.
            Defaults to 20.
        debias: Whether to divide the averages by `1 − beta^t` at update `t`, as Adam does.
            Defaults to `True`.
        clip: The largest norm of all gradients together, or `None` for no clipping. Defaults to 1.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.YellowFin(), loss="mse")

    References:
        - Zhang and Mitliagkas, 2017, "YellowFin and the Art of Momentum Tuning",
          [arXiv 1706.03471](https://arxiv.org/abs/1706.03471).
        - [The authors' code](https://github.com/JianGoForIt/YellowFin)
    """

    learning_rate: Scheduled = 1.0
    initial_rate: Positive = 0.1
    initial_momentum: Fraction = 0.0
    beta: ScheduledFraction = 0.999
    window_size: Period = 20
    debias: bool = True
    clip: ScheduledPositive | None = 1.0

    def implied_clippers(self) -> list[Clipper]:
        return [] if self.clip is None else [SoftNormClip(self.clip)]

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"mean": Slot(), "velocity": Slot()}

    def whole_model_state(self) -> dict[str, Slot]:
        return dict.fromkeys(_AVERAGES, Slot()) | {
            "window": Slot(shape=(self.window_size,)),
            "rate": Slot(self.initial_rate),
            "momentum": Slot(self.initial_momentum),
        }

    def step_scalars(self, step: Step) -> Tensors:
        return {"gain": 1 / correction(step.beta if self.debias else 0.0, step.count)}

    def measure(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        mean = step.gain * average(slots["mean"], gradient, step.beta)
        return {"square": ops.sum(gradient * gradient), "square_of_mean": ops.sum(mean * mean)}

    def advance(self, totals: Tensors, step: Step) -> Tensors:
        old, new = step.state, {}

        def smooth(name: str, value: Tensor) -> Tensor:
            new[name] = average(old[name], value, step.beta)
            return step.gain * new[name]

        square = ops.minimum(totals["square"], _HUGE)
        # Filling the window with the first value leaves its extremes those of the real entries.
        window = ops.concatenate([old["window"][1:], ops.reshape(square, (1,))])
        window = new["window"] = ops.where(step.first, square, window)
        least = ops.maximum(smooth("least", ops.min(window)), _TINY)
        most = ops.maximum(smooth("most", ops.max(window)), _TINY)
        mean_square = smooth("square", square)
        distance = smooth("distance", ratio_or(0.0, smooth("norm", ops.sqrt(square)), mean_square))
        variance = ops.maximum(mean_square - totals["square_of_mean"], _TINY)

        # `gap` is 1 − √momentum, carried as such because the momentum rounds to 1.
        gap = _cubic_gap(ops.square(distance * least / ops.sqrt(2 * variance)))
        gap = ops.minimum(gap, 2 * ops.sqrt(least) / (ops.sqrt(most) + ops.sqrt(least)))
        informed = least > 10 * _TINY  # With no gradient yet, there is nothing to tune by.
        best = {"momentum": ops.square(1 - gap), "rate": gap * gap / least}
        for name, value in best.items():
            tuned = smooth(f"best_{name}", ops.where(informed, value, old[name]))
            new[name] = ops.where(step.first, old[name], tuned)
            new[f"best_{name}"] = ops.where(step.first, old[f"best_{name}"], new[f"best_{name}"])
        return new | {"momentum": ops.minimum(new["momentum"], 1 - 1e-6)}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        rate = step.learning_rate * step.state["rate"]
        velocity = step.state["momentum"] * slots["velocity"] - rate * gradient
        mean = average(slots["mean"], gradient, step.beta)
        return weight + velocity, {"mean": mean, "velocity": velocity}

    @property
    def tuned_rate(self) -> Tensor:
        """The tuned learning rate of the last update, before `learning_rate` multiplies it."""
        return self.whole_model_variable("rate") if self.built else self.initial_rate

    @property
    def tuned_momentum(self) -> Tensor:
        """The momentum of the last update."""
        return self.whole_model_variable("momentum") if self.built else self.initial_momentum
