"""Compare what follows the first updates: the later ones, evaluations, and the saved files."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from .recorder.entries import is_statistic, last_name
from .rounding import Gauge, Recording, later_series, relative_errors, result_errors
from .verdict import Difference, sides


def count_of_updates(recording: Recording) -> int:
    return len(recording["updates"]) + len(recording["later"])


def is_whole(recording: Recording) -> bool:
    return not recording["is_cut"] and not recording["error"]


def of_later_updates(old: Recording, new: Recording, gauge: Gauge) -> Iterator[Difference]:
    count, found = min(len(old["later"]), len(new["later"])), []
    for (name, (was, scale)), (now, _) in zip(
        later_series(old).items(), later_series(new).values(), strict=True
    ):
        apart = relative_errors(was[:count], now[:count], scale[:count])
        for index in np.flatnonzero(apart > gauge.tolerance):
            heading = f"in update {len(old['updates']) + index + 1}"
            lines = heading, f"{name} is {now[index]:.7g}, and was {was[index]:.7g}"
            excess, spread = apart[index] - gauge.tolerance, gauge.spreads.of(name)
            if difference := gauge.judge(lines, excess, spread, apart[index]):
                found.append((index, difference))
                break
    yield from (difference for _, difference in sorted(found, key=lambda pair: pair[0]))


def of_results(
    old: Recording, new: Recording, gauge: Gauge, starts_otherwise: bool
) -> Iterator[Difference | None]:
    for was, now in zip(old["results"], new["results"], strict=False):
        heading = f"in a result after update {was['after']}"
        places = sides(now["place"], was["place"])
        # The port has the original's weights only from the first update on.
        for part, values in was["values"].items() if was["after"] or not starts_otherwise else ():
            own = now["values"].get(part)
            if own and own[0] == values[0]:
                apart = result_errors(values, own)
                worst, size = int(np.argmax(apart)) + 1, float(apart.max())
                name = part.strip("[]") if part[1:2].isalpha() else "a value"
                what = f"{name} is {own[worst]:.7g}, and was {values[worst]:.7g}"
                spread = gauge.spreads.of((was["place"], part), (now["place"], part))
                yield gauge.judge((heading, what, *places), size - gauge.tolerance, spread, size)
            # Each release of Keras has its own names for the metrics.
            elif part == "[val_loss]" or not part.startswith("[val_"):
                what = f"the port gives {own[0] if own else 0} values, the original {values[0]}"
                spread = gauge.spreads.of((was["place"], part))
                yield Difference((heading, what, *places), 1, spread == np.inf)


def of_ending(old: Recording, new: Recording, gauge: Gauge) -> Iterator[Difference]:
    done, wanted = count_of_updates(new), count_of_updates(old)
    is_short = done < wanted or len(new["results"]) < len(old["results"])
    if new["error"] and (is_short or not old["error"]):
        stop = f"the port failed after {done} of {wanted} updates: {new['error']}"
        yield Difference(("at the end", stop))
    if done < wanted or (done > wanted and is_whole(old)):
        stop = f"ended after {done} of" if done < wanted else "goes on after the original's"
        lines = "at the end", f"the port {stop} {wanted} updates"
        yield Difference(lines, 1, gauge.spreads.of("later") > 0)
    common = min(len(old["results"]), len(new["results"]))
    for side, recording in (("original", old), ("port", new))[: 1 + is_whole(old)]:
        for result in recording["results"][common : common + 1]:
            lines = "at the end", f"only the {side} evaluates {result['place']}"
            yield Difference(lines, 1, gauge.spreads.of("results") > 0)


def of_saved_files(old: Recording, new: Recording) -> Iterator[Difference]:
    weights = (e for e in old["updates"][-1]["before"] if e["trained"] or is_statistic(e["name"]))
    of_model = {(last_name(each["name"]), each["value"].shape) for each in weights}
    for kind, files in old["written"].items():
        own = new["written"].get(kind)
        # Old h5py changed the date of a file that it only read.
        if not own and files["is_new"]:
            yield Difference(("in saving", f"only the original writes {kind}"))
        was, now = (
            Counter((name, tuple(shape)) for name, shape in (each["arrays"] if each else ()))
            for each in (files, own)
        )
        for name, shape in of_model.intersection(was - now):
            yield Difference(("in saving", f"the port's {kind} lacks a {name} of shape {shape}"))
