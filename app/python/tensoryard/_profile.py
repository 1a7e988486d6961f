"""The result of Model.profile()."""

import json
import os
from typing import Any

from tensoryard import _native

_STEPS_PRINTED = 10


def _title_of(step: dict[str, Any]) -> str:
    return " + ".join(step["nodes"]) or str(step["kind"])


class Profile(list[dict[str, Any]]):
    """A record for each step, in order, so `pandas.DataFrame(profile)` is its table.

    The keys are those of a step in `tensoryard profile --json`, and `step` is its name.
    """

    report: dict[str, Any]
    """All that `tensoryard profile --json` writes."""

    def __init__(self, recording: _native.Recording, title: str) -> None:
        self._recording = recording
        self._title = title
        self.report = json.loads(recording.json())
        super().__init__({"step": _title_of(step), **step} for step in self.report["steps"])

    @property
    def median_ms(self) -> float:
        """Of a whole run, without step timers."""
        return float(self.report["latency_ms"]["median"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .tyrec recording for the window, or .json, .csv, .html or .trace.json."""
        self._recording.save(path)

    def __repr__(self) -> str:
        slowest = sorted(self, key=lambda step: -step["share"])[:_STEPS_PRINTED]
        lines = [f"{self._title}: median {self.median_ms:.4g} ms, in {len(self)} steps"]
        lines += [f"{s['share']:6.1%} {s['median_ms']:9.4f} ms  {s['step'][:80]}" for s in slowest]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self._recording.html()
