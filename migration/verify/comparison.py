"""Compare two recordings, and find the first thing that differs."""

from itertools import chain

import numpy as np

from . import rest_of_run
from .first_updates import FirstUpdates
from .rest_of_run import count_of_updates, is_whole
from .rounding import LARGEST_EXCUSE, Gauge, Recording, Spreads
from .stand_ins import StandIns
from .verdict import Difference, NothingComparedError, Status, Verdict

_SINGULARS = {"losses": "loss", "kinds of saved file": "kind of saved file"}


def require_updates(recording: Recording, side: str) -> None:
    if not recording["updates"]:
        cause = recording["error"] or "it ended without taking the gradient of a variable"
        raise NothingComparedError(f"the {side} made no update: {cause}")
    losses = recording["updates"][0]["losses"] if side == "original" else ()
    if not all(np.isfinite(loss["value"]).all() for loss in losses):
        raise NothingComparedError("the original's first loss is not finite")


def _counted(count: int, plural: str) -> str:
    singular = _SINGULARS.get(plural, plural.removesuffix("s"))
    return f"{count} {singular if count == 1 else plural}"


def _failed(found: Difference, spreads: Spreads) -> Verdict:
    where, *lines = found.lines
    if found.is_doubtful and spreads.is_of_original:
        doubt = (
            "The original moves as far when it is run again from weights that differ by rounding. "
            "Verify a shallower model, trained weights, or inputs in a fixed order."
        )
    elif found.is_doubtful or (not spreads.runs and (found.size or 1) < LARGEST_EXCUSE):
        doubt = "This may be rounding. To measure that, give the original's tree and --old-python."
    else:
        return Verdict(Status.DIFFERENT, (f"Different {where}:", *lines), found.size)
    return Verdict(Status.INCONCLUSIVE, (f"Inconclusive {where}:", *lines, doubt), found.size)


def _ending(old: Recording) -> str:
    if is_whole(old):
        return "Both ran to their end."
    return "The rest was not compared, since the time was up; --seconds gives more."


def compare(
    old: Recording, new: Recording, tolerance: float, spreads: Spreads | None = None
) -> Verdict:
    require_updates(old, "original")
    require_updates(new, "port")
    gauge, stand_ins = Gauge(tolerance, spreads or Spreads()), StandIns(old, new)
    first = FirstUpdates(gauge)
    differences = chain(
        list(stand_ins.of_starting_weights()),
        first.differences(old, new),
        stand_ins.of_queues(),
        rest_of_run.of_later_updates(old, new, gauge),
        rest_of_run.of_results(old, new, gauge, stand_ins.starts_otherwise),
        rest_of_run.of_ending(old, new, gauge),
        stand_ins.of_shuffling(),
        stand_ins.of_order(),
        rest_of_run.of_saved_files(old, new),
    )
    if found := next(filter(None, differences), None):
        return _failed(found, gauge.spreads)
    if not first.has_judged_a_weight:
        raise NothingComparedError(
            "the losses and gradients agree, but no weight could be compared after an update. "
            "Either none was updated, or every gradient differs enough to change its step"
        )
    if old["error"]:
        heading = f"Inconclusive: the runs agree for {_counted(count_of_updates(old), 'updates')},"
        advice = "Give a command with which it ends, or stop it earlier with --seconds."
        cause = f"but then the original fails: {old['error']}"
        return Verdict(Status.INCONCLUSIVE, (heading, cause, advice))
    notes = list(stand_ins.notes)
    if gauge.excused:
        notes.append(
            f"some numbers differ by up to {gauge.excused:.1g}, but the original's own move as "
            "much when its weights are rounded otherwise."
        )
    counts = {"updates": count_of_updates(old), **first.counts}
    counts |= {"results": len(old["results"]), "kinds of saved file": len(old["written"])}
    listed = ", ".join(_counted(count, kind) for kind, count in counts.items() if count)
    same = f"The same, to a relative tolerance of {tolerance:g}: {listed}. {_ending(old)}"
    noted = (line for note in notes for line in f"Note: {note}".split("\n"))
    return Verdict(Status.SAME, (*noted, same))
