"""A client that uses the table's JSON API as the page does."""

import json
from itertools import count

from spades_app.table.game import TableGame
from spades_env.rules import Rules


def write_save(directory, rules, seed=1, level="normal"):
    """Save a game with no actions, to fix a test's deals."""
    save = {"version": 1, "rules": rules, "seed": seed, "seating": {"level": level}, "hands": [[]]}
    (directory / "game-test.json").write_text(json.dumps(save))


def find_dealer_seed(settings):
    """A seed with which the human deals, and so bids after every other seat."""
    rules = Rules.parse(settings)
    return next(seed for seed in count() if TableGame(rules, seed).table["dealer"] == 0)


class TableClient:
    def __init__(self, http_client, session=None):
        self.http_client, self.session = http_client, session
        self.reload_state()

    def reload_state(self):
        self.state = self.http_client.get("/api/state").json()
        return self.state

    def post_request(self, path, **body):
        return self.http_client.post(f"/api/{path}", json={"token": self.state["token"], **body})

    def fetch_json(self, path, **body):
        response = self.post_request(path, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def update_state(self, path, **body):
        self.state = self.fetch_json(path, **body)
        return self.state

    def step(self, select_action=None):
        """Deal, or play one action. The human's is `select_action(legal)`, or else the hint."""
        if self.state["turn"] is None:
            return self.update_state("deal")
        if self.state["turn"] != 0:
            return self.update_state("advance")
        action = select_action and select_action(self.state["view"]["legal"])
        return self.update_state("move", action=action or self.fetch_json("hint")["action"])

    def step_until(self, condition, select_action=None):
        while not condition(self.state):
            self.step(select_action)
        return self.state


def is_human_card_turn(state):
    return state["turn"] == 0 and state["phase"] == "playing"


def is_hand_over(state):
    return state["turn"] is None


def select_blind_nil(legal):
    return "blind_nil" if "blind_nil" in legal else None
