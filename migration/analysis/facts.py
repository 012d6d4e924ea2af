"""What a run of the original showed, in the place of what its text suggests."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .pins import Dating

# For each `/` of a file, in order: None if it never ran, else whether it divided two integers.
Divisions = Sequence[bool | None]


class Facts(NamedTuple):
    dating: Dating
    libraries: Mapping[str, tuple[int, ...]]  # the release of each, which the port stays near
    divisions: Mapping[str, Divisions]  # by the file's path within the project
