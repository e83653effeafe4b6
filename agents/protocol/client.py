"""The client side of the bot protocol: an agent that queries a subprocess."""

import shutil
import sys
import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson

from spades_agents.agent import Agent, BotError
from spades_agents.protocol.bot_process import BotProcess, split_command
from spades_env.engine.actions import ACTION_NAMES, Action, parse_action
from spades_env.errors import SpadesError
from spades_env.view import View, build_views

COMMAND_PREFIX = "cmd:"
DEFAULT_TIMEOUT_SECONDS = 30.0
MAX_TIMEOUT_SECONDS = 86_400
MAX_REPLY_BYTES = 1 << 16


class _ReplyError(Exception):
    """A protocol violation. `args` holds the reason and the bot's output."""


class ExternalBot(Agent):
    """Runs a bot program from the first call of `act` until `close` or a protocol violation.

    Views are written while replies are read, so a batch larger than the pipes cannot deadlock.
    `act` raises `BotError` if the bot times out, exits, or does not reply with a legal action.

    Args:
        command: Split as a shell would, but run without one. A `.py` file runs in this Python.
        timeout: The most seconds that the bot may take for a reply.

    Raises:
        SpadesError: If `timeout` is out of range, or `command` does not name an executable.
    """

    def __init__(self, command: str, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        if not 0 < timeout <= MAX_TIMEOUT_SECONDS:
            raise SpadesError(
                f"timeout must be above 0 and at most {MAX_TIMEOUT_SECONDS:,} s, not {timeout}"
            )
        self.name, self.timeout = COMMAND_PREFIX + command, timeout
        self._process: BotProcess | None = None
        try:
            self._arguments = split_command(command)
        except ValueError as error:
            raise SpadesError(f"{self.name}: {str(error).lower()}") from None
        program = self._arguments[0] if self._arguments else ""
        if program.endswith(".py") and Path(program).is_file():
            self._arguments.insert(0, sys.executable)
        elif not shutil.which(program):
            raise SpadesError(f"{self.name}: {program!r} is not an executable program")

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        views = build_views(knowledge)
        actions: list[Action] = []
        try:
            for reply in self._request_replies(views):
                actions.append(_parse_reply(reply, views[len(actions)]))
        except _ReplyError as error:
            self.close()
            reason, output = error.args
            view, text = views[min(len(actions), len(views) - 1)], output.decode(errors="replace")
            raise BotError.from_reply(self.name, reason, view, text) from None
        except BaseException:
            self.close()  # Unread replies would be taken for those of the next batch.
            raise
        return np.array(actions, np.int64)

    def _request_replies(self, views: list[View]) -> Iterator[bytes]:
        process = self._process = self._process or BotProcess(self._arguments)
        process.send_lines(orjson.dumps(view) + b"\n" for view in views)
        pending_count, partial_line = len(views), b""
        deadline = time.monotonic() + self.timeout
        while pending_count:
            if (chunk := process.receive_chunk(deadline)) is None:
                reason = f"gave no reply in {self.timeout:g} s (does it flush every line?)"
                raise _ReplyError(reason, partial_line)
            if not chunk:
                status = process.wait_for_exit()
                reason = "closed its output" if status is None else f"exited with status {status}"
                raise _ReplyError(reason, partial_line)
            *lines, partial_line = (partial_line + chunk).split(b"\n")
            yield from lines[:pending_count]
            if len(lines) > pending_count:
                raise _ReplyError("printed more than one line for a view", lines[pending_count])
            if len(partial_line) > MAX_REPLY_BYTES:
                raise _ReplyError(f"printed a line over {MAX_REPLY_BYTES:,} bytes", partial_line)
            if lines:
                pending_count -= len(lines)
                deadline = time.monotonic() + self.timeout

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


def _parse_reply(reply: bytes, view: View) -> Action:
    try:
        name = orjson.loads(reply.removeprefix(BOM_UTF8))["action"]
    except ValueError, TypeError, KeyError:
        raise _ReplyError('did not reply {"action": ...}', reply) from None
    with suppress(SpadesError):
        if ACTION_NAMES[action := parse_action(name)] in view["legal"]:
            return action
    raise _ReplyError("chose an action that is not legal", reply)
