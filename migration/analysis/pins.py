"""What a project's lists of requirements, its README, its licence and its age say of its Keras."""

import re
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

FILE_NAME = re.compile(
    r"(?i).*requirements.*\.txt|environment\.ya?ml|(readme|licen[cs]e)(\.\w+)?"
    r"|setup\.(py|cfg)|pyproject\.toml|Pipfile"
)
# A lower bound counts too: it names the release that the author had.
_PIN = re.compile(
    r"(?i)(?:(?<![a-z0-9_/.-])|(?<=badge/))(keras|tensorflow)(?:[-_][gc]pu)?[- \t(:*`]*"
    r"""(?:= *["'])?(?:[=~>]?=|\^|version)?[ \t]*v?([0-3])\.(\d+)(?:\.(\d+))?"""
)
OR_LATER = re.compile(r"(?i)\+|[ ,(*`]*(or|and) (a )?(higher|later|newer|above|greater|up)\b")
# The licences' own texts name years before 2015.
_COPYRIGHT = re.compile(r"(?i)copyright\W+(?:c\W+)?(?:20\d\d\W+)*(201[5-9]|20[2-9]\d|present)")
_KERAS_UNTIL_YEAR = {"2019": (2, 2), "2022": (2, 10), "2023": (2, 15)}
KERAS_3 = (3, 0)
# Each release, and the day on which its successor came out.
_KERAS_UNTIL_DAY = {
    (2, 2): date(2019, 9, 17),
    (2, 3): date(2020, 12, 14),
    (2, 6): date(2021, 11, 4),
    (2, 9): date(2022, 9, 6),
    (2, 10): date(2022, 11, 18),
    (2, 15): date(2023, 11, 28),
}
_FIRST_PREVIEW_OF_TENSORFLOW_2 = date(2019, 1, 1)
_TENSORFLOW_2_2 = date(2020, 5, 6)
_FIRST_TENSORFLOW = date(2015, 11, 9)  # An earlier commit comes from a clock that was not set.


class Dating(NamedTuple):
    keras: tuple[int, int]  # the newest release that the project's own words point to
    words: str
    standalone: tuple[int, ...] | None = None  # the newest that they name of Keras itself
    is_before_tensorflow_2: bool = False
    is_firm: bool = True  # not if the code was still changed in the time of Keras 3
    is_before_tensorflow_2_2: bool = False


def _keras_of(package: str, version: tuple[int, int]) -> tuple[int, int]:
    if package == "keras":
        return version
    return (2, 2) if version < (2, 0) else max(version, (2, 3)) if version < (2, 16) else KERAS_3


def _by_words(texts: Mapping[str, str]) -> Dating | None:
    """Go by the releases that are named, or else by the year of the copyright."""
    pinned, signed, standalone, early = [], [], [], []
    for name, text in sorted(texts.items()):
        for pin in _PIN.finditer(text):
            keras = _keras_of(pin[1].lower(), (int(pin[2]), int(pin[3])))
            pinned.append(Dating(keras, f'"{pin[0]}" in {name}'))
            is_bound = ">" in pin[0] or OR_LATER.match(text, pin.end())
            # Only an exact release is reason enough for the numbers from before Keras 2.2.
            exact = max(keras, (2, 2)) if is_bound else (*keras, int(pin[4] or 99))
            standalone += [exact] * (pin[1].lower() == "keras")
            # In prose, "TensorFlow 2.0" stands for any release of 2.
            if pin[1].lower() == "tensorflow" and (pin[4] or "=" in pin[0] or pin[3] != "0"):
                early.append(not is_bound and (int(pin[2]), int(pin[3])) < (2, 2))
        for line in _COPYRIGHT.finditer(text):
            releases = (keras for year, keras in _KERAS_UNTIL_YEAR.items() if line[1] <= year)
            signed.append(Dating(next(releases, KERAS_3), f'"{line[0]}" in {name}'))
    newest = max(pinned or signed, key=lambda found: found.keras, default=None)
    return newest and newest._replace(
        standalone=max(standalone, default=None), is_before_tensorflow_2_2=min(early, default=False)
    )


def _no_later_than(last_change: date, said: Dating | None) -> Dating | None:
    newest = next((keras for keras, day in _KERAS_UNTIL_DAY.items() if last_change < day), None)
    words = f"its last commit, of {last_change}"
    if newest == (2, 2):
        # The previews of TensorFlow 2 came before Keras 2.3, and are known only by their name.
        keras = min(said.keras, (2, 3)) if said else newest
        named = min(said.standalone, newest) if said and said.standalone else newest
        return Dating(keras, words, named, last_change < _FIRST_PREVIEW_OF_TENSORFLOW_2)
    if not newest:
        return said and said._replace(is_firm=False)
    if said and said.keras <= newest:
        return said
    return Dating(newest, words, said.standalone if said else None)


def as_observed(tensorflow: tuple[int, ...], keras: tuple[int, ...]) -> Dating:
    """Go by the releases that the original ran on. Since 2.4, Keras has been TensorFlow's own."""
    standalone = keras if keras and keras < (2, 4) else None
    newest = (keras[0], keras[1]) if standalone or keras >= KERAS_3 else None
    return Dating(
        keras=newest or _keras_of("tensorflow", min((tensorflow[0], tensorflow[1]), (2, 15))),
        words="the releases that it ran on",
        standalone=standalone,
        is_before_tensorflow_2=tensorflow < (2,),
        is_before_tensorflow_2_2=tensorflow < (2, 2),
    )


def dating(texts: Mapping[str, str], last_change: date | None = None) -> Dating | None:
    """Go by a project's words, but no later than the releases that its last commit could use."""
    said = _by_words(texts)
    if not last_change or last_change < _FIRST_TENSORFLOW:
        return said
    found = _no_later_than(last_change, said)
    return found and found._replace(
        is_before_tensorflow_2_2=found.is_before_tensorflow_2_2 or last_change < _TENSORFLOW_2_2
    )
