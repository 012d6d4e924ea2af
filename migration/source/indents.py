"""Make indentation that mixes tabs and spaces fit for LibCST."""

import io
import re
import tokenize
from itertools import pairwise

_NOT_A_START = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


def with_nested_indents(code: str) -> str:
    """Python compares the widths of two indents, where LibCST needs one to start with the other."""
    if not re.search(r"(?m)^ *\t", code):
        return code
    indents: dict[int, str] = {}  # of the lines that start a statement
    is_start = True
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        if token.type not in _NOT_A_START:
            if is_start:
                indents[token.start[0] - 1] = token.line[: token.start[1]]
            is_start = token.type == tokenize.NEWLINE
    if all(a.startswith(b) or b.startswith(a) for a, b in pairwise(indents.values())):
        return code
    lines = code.split("\n")
    for number, indent in indents.items():
        lines[number] = indent.expandtabs(8) + lines[number][len(indent) :]
    return "\n".join(lines)
