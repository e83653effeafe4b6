"""Compares the engine with OpenSpiel's Spades, where their rules agree.

OpenSpiel never breaks spades, counts a failed Nil's tricks for the partner, and caps a contract
at 13.
"""

import random

import numpy as np
import pyspiel

from tests.env.helpers import start_env

NIL, FIRST_SPADE = 52, 39


def test_legal_cards_trick_winners_and_scores_match_open_spiel():
    rng, scored_count, made_nil_count = random.Random(0), 0, 0
    for _ in range(200):
        open_spiel_state = pyspiel.load_game("spades").new_initial_state()
        cards = rng.sample(range(52), 52)
        for card in cards:
            open_spiel_state.apply_action(card)
        options = {"deal": [cards[seat::4] for seat in range(4)], "dealer": 3}
        env = start_env(options=options, episode="hand", reward="points")
        bids = [rng.randrange(6) for _ in range(4)]
        for bid in bids:
            open_spiel_state.apply_action(NIL + bid)
            env.step(NIL + bid)
        for index in range(52):
            seat = open_spiel_state.current_player()
            assert env.agent_selection == f"player_{seat}"
            legal_cards = np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()
            if index % 4 == 0:
                legal_cards = [card for card in legal_cards if card < FIRST_SPADE] or legal_cards
            assert legal_cards == open_spiel_state.legal_actions()
            card = (
                rng.choice(legal_cards)
                if bids[seat]
                else min(legal_cards, key=lambda card: card % 13)
            )
            open_spiel_state.apply_action(card)
            env.step(card)
        tricks = env.view("player_0")["tricks"]
        if not any(taken for bid, taken in zip(bids, tricks, strict=True) if bid == 0):
            assert list(env.rewards.values()) == open_spiel_state.returns()
            scored_count, made_nil_count = scored_count + 1, made_nil_count + (0 in bids)
    assert scored_count > 80
    assert made_nil_count > 0
