"""The command's options."""

import argparse
from pathlib import Path

from ..planning.project import CHOICES


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optzoo-migrate",
        description="Port TensorFlow 0.x, 1.x and Keras 2 code to today's TensorFlow, keeping its "
        "numbers. With no mode, print a diff and change nothing.",
        epilog="Exit status: 0 done; 1 manual findings remain, or --check found changes; "
        "2 a file could not be handled; 3 a guess may change numbers. For a port that is proved "
        "by running it, see `optzoo-migrate port --help`, and for any other port "
        "`optzoo-migrate verify --help`.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="file, notebook or tree"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="change the files in place")
    mode.add_argument("--output", type=Path, metavar="DIR", help="write a ported copy under DIR")
    mode.add_argument("--check", action="store_true", help="only report, and exit 1 on any change")
    parser.add_argument(
        "--from",
        dest="source_version",
        choices=CHOICES["source_version"],
        default="auto",
        help="the TensorFlow that the code ran on: 0.12 for any 0.x, 1.15 for any 1.x",
    )
    parser.add_argument(
        "--target",
        choices=CHOICES["target"],
        default="auto",
        help="auto is compat (tf.compat.v1) if the project builds a graph, else native",
    )
    parser.add_argument(
        "--python",
        choices=CHOICES["python"],
        default="auto",
        help="the Python that the code ran on, for files that do not show it",
    )
    parser.add_argument(
        "--keras",
        choices=CHOICES["keras"],
        default="auto",
        help="the Keras to port to: auto is 2 (tf_keras) if the code needs it, else 3",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="of the report")
    return parser
