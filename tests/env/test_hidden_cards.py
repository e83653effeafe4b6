"""A seat's observation, information state and view do not depend on hidden cards."""

import random

import numpy as np

from spades_env.engine.cards import NO_CARD, list_cards, to_card_set
from spades_env.engine.dealing import create_games
from spades_env.engine.state import Phase
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules
from tests.env.helpers import ACTIONS, apply_actions, for_each_game, iter_random_actions, start_env


def get_seat_outputs(env, seat):
    agent = f"player_{seat}"
    arrays = [*env.observe(agent).values(), knowledge_of(env.games, seat=seat)]
    return [array.tobytes() for array in arrays], env.view(agent), env.infos[agent]


def permute_hidden_cards(game, seat, rng):
    """Apply a random permutation to the cards that `seat` has not seen, throughout `game`."""
    table = game["table"]
    seats, sides = int(table["rules"]["seats"]), int(table["rules"]["sides"])
    seen_cards = set(list_cards(table["played"]))
    seen_cards |= set() if table["face_down"][seat] else set(list_cards(game["hands"][seat]))
    seen_cards |= set(list_cards(game["discarded"][seat])) if seats == 2 else set()
    seen_cards |= set(game["given"][seat % sides : seats : sides].flat)
    if table["phase"] == Phase.DRAWING and table["turn"] == seat:
        seen_cards.add(game["stock"][2 * table["draws"]])
    unseen = [card for card in list_cards(table["rules"]["deck"]) if card not in seen_cards]
    permutation = dict(zip(unseen, rng.sample(unseen, len(unseen)), strict=True))

    def permute(cards):
        return [permutation.get(card, card) for card in cards]

    for name in ("hands", "discarded"):
        game[name] = [to_card_set(permute(list_cards(cards))) for cards in game[name]]
    game["stock"], game["seed"] = permute(game["stock"]), rng.getrandbits(63)
    for other in range(seats):
        if (other - seat) % sides:  # Other sides' passes stay hidden even after the play.
            passed = game["given"][other] != NO_CARD
            game["given"][other][passed] = rng.sample(range(52), int(passed.sum()))


@for_each_game
def test_seat_outputs_ignore_hidden_cards(rule_settings):
    rng, change_count = random.Random(0), 0
    for seed in range(3):
        env = start_env(seed, episode="hand", **rule_settings)
        env.reset(options={"scores": [100 * seed, 0, 0][: env.rules.sides]})
        for _ in iter_random_actions(env, seed):
            original_games, state = env.games.copy(), env.state().tobytes()
            for seat in range(env.num_agents):
                before = get_seat_outputs(env, seat)
                permute_hidden_cards(env.games[0], seat, rng)
                assert get_seat_outputs(env, seat) == before
                change_count += env.state().tobytes() != state
                env.games[:] = original_games
    assert change_count > 100


def test_opponent_outputs_ignore_draw_choice():
    options = {"stock": ACTIONS[:52], "dealer": 1}
    kept, discarded = (
        apply_actions(start_env(options=options, preset="two_player"), choice)
        for choice in ("keep", "discard")
    )
    assert get_seat_outputs(kept, 1) == get_seat_outputs(discarded, 1)
    assert get_seat_outputs(kept, 0) != get_seat_outputs(discarded, 0)


def test_information_state_excludes_rules_padding():
    encodings = set()
    for padding_byte in (0, 255):
        rules = np.array([Rules().to_record()])
        rules.view(np.uint8)[-1] = padding_byte
        encodings.add(knowledge_of(create_games(rules, np.arange(1))).tobytes())
    assert len(encodings) == 1
