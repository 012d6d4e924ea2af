"""The record of every run, one JSON object a line, from which a stopped benchmark resumes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


class TrialLog:
    """Several processes may share the file, because each line is appended in one write."""

    def __init__(self, path: Path) -> None:
        self.path, self.results = path, {}
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line)
                self.results[_key(record["run"])] = record["result"]
            except (ValueError, KeyError, TypeError):
                raise SystemExit(
                    f"Line {number} of {path} is no trial. Delete that line."
                ) from None

    def result(self, run: dict[str, Any], measure: Callable[[], Any]) -> Any:
        """The recorded result of the run. If there is none, it is measured and recorded."""
        if _key(run) not in self.results:
            result = self.results[_key(run)] = measure()
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"run": run, "result": result}) + "\n")
        return self.results[_key(run)]


def _key(run: dict[str, Any]) -> str:
    return json.dumps(run, sort_keys=True)
