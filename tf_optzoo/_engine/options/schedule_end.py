"""Noticing that a run has outlasted the schedule of its learning rate.

It goes by the schedule's values alone, so it serves any schedule, and runs on the host.
"""

import bisect
import functools
import warnings
import weakref
from typing import Any

import keras
import numpy as np
from keras import ops

from ..backends.active import Backend
from ..types import Variable

_NEGLIGIBLE = 1e-5  # As a share of the peak. `OneCycle` ends below it.
_warned: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def warn_if_run_out(schedule: Any, iterations: Variable) -> None:
    """Warn, once for each schedule, if many updates were made after its end.

    That is a tenth of them at a negligible rate, or half of them at the floor of a gradual decay.
    """
    is_schedule = isinstance(schedule, keras.optimizers.schedules.LearningRateSchedule)
    if not is_schedule or id(schedule) in _warned or Backend.is_tracing():
        return

    @functools.cache
    def rate(step: int) -> float:
        return ops.convert_to_numpy(schedule(ops.convert_to_tensor(step, iterations.dtype))).item()

    done = int(iterations.numpy())
    latest = done - max(2, -(-done // 10))
    if latest < 1 or not rate(latest) == rate(done - 1) == rate(done):
        return
    final = rate(done)
    # From step 1, because a warm-up may start at the rate at which the decay ends.
    end = bisect.bisect_left(range(latest), True, lo=1, key=lambda step: rate(step) == final)
    before = [rate(step) for step in sorted(set(np.linspace(0, end, 17, dtype=int).tolist()))]
    is_spent = final < _NEGLIGIBLE * max(before)
    has_decayed = len(before) > 2 and before[-3] > before[-2] > final
    if is_spent or (has_decayed and 2 * end < done):
        _warned[id(schedule)] = schedule
        warnings.warn(
            f"The learning rate's schedule ran out after {end} updates, so the last {done - end} "
            f"of {done} had a rate of {final:.3g}. A schedule counts updates, and not epochs. "
            "Give it the length of the whole run.",
            stacklevel=3,
        )
