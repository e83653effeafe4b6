"""Text and image rendering."""

from functools import partial
from itertools import islice

import numpy as np
import pytest
from pettingzoo.test import render_test

import spades_env
from tests.env.helpers import (
    apply_actions,
    create_dealt_env,
    for_each_game,
    iter_random_actions,
    start_env,
)

HANDS = "2H 2C | 3H 3S | 4C 4S | 5H 5C"


@for_each_game
def test_env_passes_pettingzoo_render_test(rule_settings):
    render_test(partial(spades_env.env, **rule_settings))


def test_ansi_mode_returns_table_text():
    env = create_dealt_env(HANDS, [142, 287], [2, 7], render_mode="ansi")
    assert "?? ??" in env.render()
    assert apply_actions(env, "look 1 nil blind_nil 2 2H 3H 4S").render().splitlines() == [
        "Hand 1, to 500 | Team 0: 142, bags 2 | Team 1: 287, bags 7",
        "  Player 0           bid 1, took 0       2C",
        "  Player 1           Nil, took 0         3S",
        "  Player 2           Blind Nil, took 0   4C",
        "> Player 3 (dealer)  bid 2, took 0       5C 5H",
        "Trick: 2H by 0, 3H by 1, 4S by 2",
        "Player 3 to play; spades are broken",
    ]


def test_broken_spades_are_not_announced_when_any_lead_is_legal():
    env = create_dealt_env(HANDS, spade_lead="any", render_mode="ansi")
    assert apply_actions(env, "1 1 1 1 2H 3H 4S").render().endswith("Player 3 to play")


def test_human_mode_prints_every_step(capsys):
    env = create_dealt_env("2H | 3H | 4H", render_mode="human", target=100)
    apply_actions(env, "nil 1 1 2H 3H 4H")
    frames = capsys.readouterr().out.strip().split("\n\n")
    assert len(frames) == 7
    assert frames[-1].endswith("Player 0 wins")


@for_each_game
def test_every_action_changes_image(rule_settings):
    env = start_env(render_mode="rgb_array", episode="hand", hand_size=2, **rule_settings)
    frames = [env.render() for _ in iter_random_actions(env)] + [env.render()]
    assert {frame.shape for frame in frames} == {(672, 1024, 3)}
    assert not any(map(np.array_equal, frames, islice(frames, 1, None), strict=False))


def test_render_without_mode_warns():
    with pytest.warns(UserWarning, match="render_mode"):
        assert start_env().render() is None
