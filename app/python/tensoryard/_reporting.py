"""Notes and progress, while the engine works."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator

ProgressChoice = bool | Callable[[float], object] | None
"""None shows progress in a terminal or a notebook. A function gets the share that is done."""

_SECONDS_BETWEEN_LINES = 0.2


def note(sentence: str) -> None:
    """Python prints it on standard error, unless the program has set up logging."""
    logging.getLogger("tensoryard").warning("%s", sentence)


@contextlib.contextmanager
def reporting_progress(title: str, choice: ProgressChoice) -> Iterator[Callable[..., None]]:
    """Yields a function of the share that is done, and optionally of a remark on it."""
    if choice is None:
        choice = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    shown = ""
    shown_at = time.monotonic()

    def report(done: float, remark: str = "") -> None:
        nonlocal shown, shown_at
        if callable(choice):
            choice(done)
        elif choice and time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
            shown = f"{title} {done:.0%} {remark}".ljust(len(shown))
            shown_at = time.monotonic()
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
