"""The options that the examples share."""

import argparse
from pathlib import Path


def options(description: str | None) -> argparse.Namespace:
    """Parse `--quick`, `--seed` and `--output`, and make the output folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="train briefly")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default="outputs", help="the folder for pictures")
    parsed = parser.parse_args()
    parsed.output.mkdir(parents=True, exist_ok=True)
    return parsed
