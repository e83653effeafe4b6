"""A bot's subprocess. Threads serve its pipes, since Windows cannot `select` on those."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Empty, Queue, ShutDown
from threading import Thread
from typing import IO

import psutil

EXIT_TIMEOUT_SECONDS = 1.0
_POLL_INTERVAL_SECONDS = 0.1  # A signal handler may run only once a wait has ended.
_READ_BYTES, _MAX_UNREAD_CHUNKS = 1 << 16, 16


def split_command(command: str, path_separator: str = os.sep) -> list[str]:
    """Split `command` as a POSIX shell would, but keep backslashes where they separate paths.

    Raises:
        ValueError: If a quotation is not closed.
    """
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = lexer.escape.replace(path_separator, "")
    return list(lexer)


class BotProcess:
    """Starts the program in `arguments`. Its input always ends with a whole line."""

    def __init__(self, arguments: list[str]) -> None:
        # In a new session, the terminal's Ctrl-C does not reach the bot.
        self._process = process = subprocess.Popen(
            arguments, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._lines, self._chunks = Queue[bytes](), Queue[bytes](_MAX_UNREAD_CHUNKS)
        Thread(target=self._write_input, args=[process.stdin], daemon=True).start()
        Thread(target=self._read_output, args=[process.stdout], daemon=True).start()

    def send_lines(self, lines: Iterable[bytes]) -> None:
        """Queue `lines` for the bot's input, without blocking."""
        for line in lines:
            self._lines.put(line)

    def receive_chunk(self, deadline: float) -> bytes | None:
        """Return the next output: empty at its end, and None if `time.monotonic()` passes first."""
        while (seconds_left := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                return self._chunks.get(timeout=min(seconds_left, _POLL_INTERVAL_SECONDS))
        return None

    def wait_for_exit(self) -> int | None:
        """Return the exit status, or None after `EXIT_TIMEOUT_SECONDS`."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(EXIT_TIMEOUT_SECONDS)
        return None

    def close(self) -> None:
        """End the bot's input, let it exit, and kill what remains of it and its descendants."""
        process, descendants = self._process, []
        try:
            with suppress(psutil.Error):
                if process.returncode is None:  # Otherwise another process may have its ID.
                    descendants = psutil.Process(process.pid).children(recursive=True)
            self._lines.shutdown(immediate=True)
            self.wait_for_exit()
        finally:
            process.kill()
            for descendant in descendants:
                with suppress(psutil.Error):
                    descendant.kill()
            if sys.platform != "win32":  # Only the session still links the bot to its orphans.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            self._chunks.shutdown(immediate=True)
            process.wait()

    def _write_input(self, pipe: IO[bytes]) -> None:
        """Linux writes each line atomically, so it is whole even if this process is killed."""
        with suppress(ShutDown, OSError), pipe:  # The reader reports why a bot stopped.
            while line := self._lines.get():
                while line:
                    line = line[pipe.write(line) :]

    def _read_output(self, pipe: IO[bytes]) -> None:
        with suppress(ShutDown), pipe:
            while chunk := pipe.read(_READ_BYTES):
                self._chunks.put(chunk)
            self._chunks.put(b"")
