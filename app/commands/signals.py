"""Cleanup when a command is terminated by a signal."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise `SystemExit` on SIGTERM or SIGHUP, so that bots and temporary files are cleaned up.

    A signal that is ignored, as under `nohup`, or that already has a handler is left unchanged.
    """
    signal_numbers = [
        number
        for number in signal.Signals  # Windows has no SIGHUP.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in signal_numbers:
        signal.signal(number, lambda received_number, _: sys.exit(128 + received_number))
    try:
        yield
    finally:
        for number in signal_numbers:
            signal.signal(number, signal.SIG_DFL)
