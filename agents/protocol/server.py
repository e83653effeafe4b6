"""The server side of the bot protocol: answers views with an agent's actions."""

import hashlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from io import BufferedIOBase
from typing import Any

import numpy as np
import orjson
from numpy.lib.recfunctions import repack_fields

from spades_agents.agent import Agent, request_legal_actions
from spades_env.engine.actions import ACTION_NAMES
from spades_env.engine.state import INFORMATION_STATE, RULES_RECORD
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.view_reader import read_view

MAX_LINE_BYTES = 1 << 16
_READ_BYTES = 1 << 20
_UNPADDED_STATE = repack_fields(INFORMATION_STATE, recurse=True)  # Padding bytes are arbitrary.


def serve_requests(
    agent: Agent, input_stream: BufferedIOBase, output_stream: BufferedIOBase, seed: int = 0
) -> None:
    """Write one reply for each input line, until the input ends.

    The lines that one read returns form one batch. An invalid line gets `{"error": ...}`.

    Args:
        agent: Selects the actions.
        input_stream: Views, as JSON Lines.
        output_stream: Receives the replies, and is flushed after each batch.
        seed: Together with a view, determines the agent's random choices.

    Raises:
        BotError: If `agent` returns an illegal action.
    """
    find_rules_error = lru_cache(maxsize=256)(partial(_find_rules_error, agent))
    for lines in _read_line_batches(input_stream):
        replies: list[dict[str, Any]] = []
        info_states = {}
        for index, line in enumerate(lines):
            try:
                info_states[index] = _parse_line(line, find_rules_error)
                replies.append({})
            except SpadesError as error:
                replies.append({"error": str(error)})
        if info_states:
            # `np.concatenate` would compare and copy field by field.
            content = bytearray().join(state.tobytes() for state in info_states.values())
            knowledge = np.frombuffer(content, INFORMATION_STATE)
            actions = request_legal_actions(agent, knowledge, _derive_seeds(knowledge, seed))
            for index, action in zip(info_states, actions, strict=True):
                replies[index]["action"] = ACTION_NAMES[action]
        output_stream.write(b"".join(orjson.dumps(reply) + b"\n" for reply in replies))
        output_stream.flush()


def _read_line_batches(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    partial_line = b""
    while chunk := stream.read1(_READ_BYTES):
        *lines, partial_line = (partial_line + chunk).split(b"\n")
        partial_line = partial_line[: MAX_LINE_BYTES + 1]  # Bounded, and still over the limit.
        yield lines
    if partial_line:
        yield [partial_line]


def _parse_line(line: bytes, find_rules_error: Callable[[bytes], str | None]) -> np.ndarray:
    if len(line) > MAX_LINE_BYTES:
        raise SpadesError(f"a view must be at most {MAX_LINE_BYTES:,} bytes long")
    try:
        view = orjson.loads(line.removeprefix(BOM_UTF8))
    except ValueError as error:
        raise SpadesError(f"not JSON: {error}") from None
    knowledge = read_view(view)
    if message := find_rules_error(knowledge["table"]["rules"].tobytes()):
        raise SpadesError(message)
    return knowledge


def _find_rules_error(agent: Agent, record: bytes) -> str | None:
    """Return the message of `agent.check`. Unlike an exception, a return value can be cached."""
    try:
        agent.check(Rules.from_record(np.frombuffer(record, RULES_RECORD)[0]))
    except SpadesError as error:
        return str(error)
    return None


def _derive_seeds(knowledge: np.ndarray, seed: int) -> np.ndarray:
    """Hash each state with `seed`, so that a reply does not depend on the other lines."""
    prefix, size = str(seed).encode(), _UNPADDED_STATE.itemsize
    states = knowledge.astype(_UNPADDED_STATE).view(f"V{size}").tolist()
    digests = b"".join(hashlib.sha256(prefix + state).digest()[:8] for state in states)
    return np.frombuffer(digests, "<i8") & np.iinfo(np.int64).max
