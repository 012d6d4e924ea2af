"""Edit a repository's settings, and write TFRecord files."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..old_python.made_up_data import place


def constants(path: str, **values: object) -> None:
    """Give other values to some of the settings in a Python file."""
    text = Path(path).read_text()
    for name, value in values.items():
        text = re.sub(rf"(?m)^( *(?:[\w.]+\.)?{name} *= *).*", rf"\g<1>{value!r}", text)
    Path(path).write_text(text)


def substitute(path: str, replacements: dict[str, str]) -> None:
    """Change settings that are written as arguments in a Python file."""
    text = Path(path).read_text()
    for old, new in replacements.items():
        if old not in text:
            raise ValueError(f"{path} lacks {old!r}")
        text = text.replace(old, new)
    Path(path).write_text(text)


def settings(source: str, target: str, **values: object) -> None:
    """Copy a YAML file with other values for some of its keys."""
    text = Path(source).read_text()
    for key, value in values.items():
        text = re.sub(rf"(?m)^( *{key}:).*", rf"\1 {value}", text)
    Path(target).write_text(text)


def records(path: str, rows: Iterable[dict[str, bytes | list[int]]]) -> None:
    from tensorflow import io, train

    with io.TFRecordWriter(place(path)) as file:
        for row in rows:
            example = train.Example()
            for name, value in row.items():
                if isinstance(value, bytes):
                    example.features.feature[name].bytes_list.value.append(value)
                else:
                    example.features.feature[name].int64_list.value.extend(value)
            file.write(example.SerializeToString())
