"""Recorded games replay exactly, and corrupt ones are rejected with the line and the cause."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spades_env
from spades_agents.arena.records import MAX_LINE_BYTES
from spades_agents.arena.transcript import format_transcript
from spades_agents.evaluation import play_match, read_games
from spades_env.engine.actions import parse_action
from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules
from tests import ROOT
from tests.env.helpers import SCORING

SAMPLE_PATH = ROOT / "tests" / "compatibility" / "data" / "games-v1.jsonl"
FIRST_LINE, SECOND_LINE = SAMPLE_PATH.read_bytes().splitlines()
HOUSE_RULES = {"jokers": True, "deuce_high": True, "blind_nil": "always", "blind_nil_pass": True}


@pytest.fixture(scope="module")
def read_transcripts(tmp_path_factory):
    """Returns the transcripts of a record with the given content."""
    path = tmp_path_factory.mktemp("records") / "games.jsonl"

    def read_transcripts(content):
        path.write_bytes(content)
        return ["\n".join(format_transcript(game)) for game in read_games(path)]

    return read_transcripts


@pytest.mark.parametrize(
    "rule_settings", [*({"preset": name} for name in PRESETS), HOUSE_RULES, SCORING], ids=str
)
def test_recorded_games_replay_in_the_reader_and_the_environment(rule_settings, tmp_path):
    rules, path = Rules.parse(rule_settings), tmp_path / "games.jsonl"
    play_match("random", "easy", rules=rules, games=2, max_hands=4, record=path)
    for line, game in zip(path.read_text().splitlines(), read_games(path), strict=True):
        stored, text = json.loads(line), "\n".join(format_transcript(game))
        assert (game.rules, game.winner) == (rules, stored["winner"])
        assert text.count("won by seat") == len(stored["hands"]) * rules.hand_size

        hand = stored["hands"][0]
        env = spades_env.env(episode="hand", reward="points", **stored["rules"])
        env.reset(options={key: hand[key] for key in ("dealer", "deal", "stock") if key in hand})
        for action in hand["actions"]:
            env.step(parse_action(action))
        assert list(env.rewards.values())[: rules.sides] == hand["scores"]


def test_reader_accepts_bom_crlf_and_alternative_names(read_transcripts):
    original = SAMPLE_PATH.read_bytes()
    edited = original.replace(b'"TH"', b'"10h"').replace(b'"nil",', b'"Nil", ')
    assert edited != original
    assert read_transcripts(
        b"\xef\xbb\xbf" + edited.replace(b"\n", b"\r\n\r\n")
    ) == read_transcripts(original)


def test_omitted_scores_and_winner_are_replayed(read_transcripts):
    game = json.loads(FIRST_LINE)
    del game["winner"]
    for hand in game["hands"]:
        del hand["scores"]
    assert read_transcripts(json.dumps(game).encode()) == read_transcripts(FIRST_LINE)


def swap_first_cards(game):
    deal = game["hands"][0]["deal"]
    deal[0][0], deal[1][0] = deal[1][0], deal[0][0]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda game: game.update(version=2), "newer release.*format version 2"),
        (lambda game: game.update(winner=1 - game["winner"]), "winner: the hands show"),
        (lambda game: game["rules"].update(traget=5), "did you mean 'target'"),
        (lambda game: game["players"].pop(), "players: expected 4"),
        (lambda game: game["hands"].pop(), "the game is not over"),
        (lambda game: game["hands"].append(game["hands"][0]), "the game was already over"),
        (lambda game: game["hands"][0].update(scores=[1, 2]), "hand 1: scores: the actions give"),
        (lambda game: game["hands"][0].update(bags=[9, 9]), "hand 1: bags: the actions give"),
        (lambda game: game["hands"][0].pop("deal"), "hand 1: deal or stock is required"),
        (lambda game: game["hands"][0]["actions"].pop(), "hand 1: the actions stop before"),
        (lambda game: game["hands"][0]["actions"].append("AS"), "the hand is over"),
        (lambda game: game["hands"][0]["actions"].append("1X"), "'1X' is not the name"),
        (lambda game: game["hands"][1].update(dealer=game["hands"][0]["dealer"]), "hand 2: dealer"),
        (swap_first_cards, r"hand 1: move \d+, by seat \d: .* not in the hand"),
    ],
)
def test_corrupt_game_is_rejected_with_line_and_cause(read_transcripts, corrupt, message):
    game = json.loads(SECOND_LINE)
    corrupt(game)
    with pytest.raises(SpadesError, match=f"games.jsonl, line 2: .*{message}"):
        read_transcripts(FIRST_LINE + b"\n" + json.dumps(game).encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FIRST_LINE[:-20], "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[1, 2]", "not a game record"),
        (b"\xff\xfe{", "utf-8"),
        (b" " * MAX_LINE_BYTES + FIRST_LINE, "at most 8 MB"),
    ],
    ids=["truncated", "deep", "list", "binary", "long"],
)
def test_non_record_content_is_rejected(read_transcripts, content, message):
    with pytest.raises(SpadesError, match=f"line 1: .*{message}"):
        read_transcripts(content)


def test_transcript_escapes_control_characters(read_transcripts):
    [text] = read_transcripts(FIRST_LINE.replace(b'"easy"', rb'"\u001b[2J"'))
    assert r"\x1b[2J" in text and "\x1b" not in text


def iter_entries(value):
    """Yield every (container, key) pair within a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from iter_entries(value[key])


KEYWORDS = [
    "AS",
    "BJ",
    "nil",
    "keep",
    "stock",
    "deal",
    "players",
    "hand_size",
    "preset",
    "cutthroat",
]
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 60)
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.sampled_from(KEYWORDS),
    lambda items: st.lists(items, max_size=4) | st.dictionaries(st.sampled_from(KEYWORDS), items),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.lists(st.tuples(st.integers(0, 10**6), JSON_VALUES), min_size=1, max_size=2))
def test_mutated_values_are_read_or_rejected(read_transcripts, changes):
    game = json.loads(FIRST_LINE)
    for index, value in changes:
        entries = list(iter_entries(game))
        container, key = entries[index % len(entries)]
        container[key] = value
    with suppress(SpadesError):
        [text] = read_transcripts(json.dumps(game).encode())
        assert text.endswith(" to ".join(map(str, game["hands"][-1]["scores"] or [271, 126])))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.integers(FIRST_LINE.index(b'"hands"'), len(FIRST_LINE) - 1), st.binary(max_size=2))
def test_mutated_byte_never_changes_the_outcome(read_transcripts, offset, replacement):
    with suppress(SpadesError):
        [text] = read_transcripts(FIRST_LINE[:offset] + replacement + FIRST_LINE[offset + 1 :])
        assert text.splitlines()[-1] == read_transcripts(FIRST_LINE)[0].splitlines()[-1]
