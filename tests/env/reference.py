"""A naive reference implementation of the rules. It imports nothing from the engine."""

from types import SimpleNamespace

RANKS = "23456789TJQKA"
NILS = ("nil", "blind_nil")
SCORING_DEFAULTS = {
    **{"nil_points": 100, "blind_nil_points": 200, "blind_nil_deficit": 100, "bag_limit": 10},
    **{"bag_penalty_points": 100, "losing_score": -200},
    **{"failed_nil_tricks": "bags", "spade_lead": "broken"},
}
DEFAULTS = {
    **SCORING_DEFAULTS,
    **{"target": 500, "nil": True, "blind_nil": "behind", "bag_penalty": True, "players": 4},
    **{"double_nil": False, "min_team_bid": 0, "ten_for_two_hundred": False, "boston_wins": False},
    **{"jokers": False, "deuce_high": False, "blind_nil_pass": False, "mirrors": False},
}
FULL_HANDS = {2: 13, 3: 17, 4: 13, 6: 8}
NAMED_GAMES = {
    "standard": {},
    "chicago": {"blind_nil": "always", "double_nil": True},
    "mirrors": {"mirrors": True},
    "ten_trick": {"hand_size": 10},
    "cutthroat": {"players": 3},
    "two_player": {"players": 2},
    "six_player": {"players": 6},
}


def build_rules(preset="standard", **settings):
    rules = SimpleNamespace(**DEFAULTS | NAMED_GAMES[preset] | settings)
    rules.hand_size = getattr(rules, "hand_size", FULL_HANDS[rules.players])
    rules.sides = {2: [[0], [1]], 3: [[0], [1], [2]], 4: [[0, 2], [1, 3]]}.get(
        rules.players, [[0, 3], [1, 4], [2, 5]]
    )
    rules.has_blind_nil = (
        rules.nil and rules.blind_nil != "off" and not rules.mirrors and rules.players != 2
    )
    return rules


def is_valid(rules):
    has_no_partners = len(rules.sides[0]) == 1
    violations = [
        has_no_partners and (rules.double_nil or rules.min_team_bid or rules.blind_nil_pass),
        rules.mirrors and (rules.min_team_bid or not rules.nil),
        rules.double_nil and not rules.nil,
        not rules.nil and (rules.nil_points, rules.failed_nil_tricks) != (100, "bags"),
        not rules.has_blind_nil and (rules.blind_nil_points, rules.blind_nil_deficit) != (200, 100),
        rules.blind_nil_pass and (not rules.has_blind_nil or rules.hand_size < 2),
        rules.blind_nil == "always" and (rules.mirrors or rules.players == 2),
        rules.hand_size > FULL_HANDS[rules.players],
        rules.min_team_bid > rules.hand_size,
        rules.ten_for_two_hundred and rules.hand_size < 10,
    ]
    return not any(violations)


def build_deck(rules):
    cards = [rank + suit_name for suit_name in "CDHS" for rank in RANKS]
    if rules.jokers:
        cards = [card for card in cards if card not in ("2C", "2D")] + ["LJ", "BJ"]
    if rules.players == 3:
        cards.remove("2H" if rules.jokers else "2C")
    return cards


def get_suit(card):
    return "S" if card in ("LJ", "BJ") else card[1]


def get_strength(card, rules):
    top_spades = ["2S"] * rules.deuce_high + ["LJ", "BJ"]
    return 100 + top_spades.index(card) if card in top_spades else RANKS.index(card[0])


def get_contract(bids):
    return sum(bid for bid in bids if bid not in NILS)


def count_tricks(bids, tricks, includes_nils):
    pairs = zip(bids, tricks, strict=True)
    return sum(taken for bid, taken in pairs if includes_nils or bid not in NILS)


def is_contract_made(bids, tricks, rules):
    return count_tricks(bids, tricks, rules.failed_nil_tricks == "contract") >= get_contract(bids)


def score_side(bids, tricks, bags, rules):
    """Return one side's points for a hand, and its bags afterwards."""
    nils = [(bid, taken) for bid, taken in zip(bids, tricks, strict=True) if bid in NILS]
    points = 0
    for bid, taken in nils:
        nil_points = rules.nil_points if bid == "nil" else rules.blind_nil_points
        if taken:
            points -= nil_points
        elif not (rules.double_nil and any(taken for _, taken in nils)):
            points += nil_points
    if not is_contract_made(bids, tricks, rules):
        return points - 10 * get_contract(bids), bags
    contract = get_contract(bids)
    points += 200 if rules.ten_for_two_hundred and contract >= 10 else 10 * contract
    for _ in range(count_tricks(bids, tricks, rules.failed_nil_tricks != "ignored") - contract):
        points += 1
        bags += rules.bag_penalty
        if bags == rules.bag_limit:
            points, bags = points - rules.bag_penalty_points, 0
    return points, bags


class ReferenceGame:
    """A game. Call `deal` before each hand; `points` is None until that hand is scored."""

    def __init__(self, rules, dealer, scores, bags):
        self.rules, self.dealer, self.scores, self.bags = rules, dealer, list(scores), list(bags)
        self.seats = range(rules.players)
        self.tiebreak, self.winner, self.points = False, None, None

    def get_side(self, seat):
        return next(side for side, seats in enumerate(self.rules.sides) if seat in seats)

    def get_partner(self, seat):
        side_seats = self.rules.sides[self.get_side(seat)]
        return next((other for other in side_seats if other != seat), None)

    def get_next_seat(self, seat):
        return (seat + 1) % self.rules.players

    def deal(self, stock):
        rules, size = self.rules, self.rules.hand_size
        assert sorted(stock) == sorted(build_deck(rules))
        if self.points is not None:
            self.dealer = self.get_next_seat(self.dealer)
        self.order = [self.get_next_seat(self.dealer + index) for index in self.seats]
        self.stock, self.points = stock, None
        self.hands = [stock[seat * size : (seat + 1) * size] for seat in self.seats]
        self.to_draw, self.to_bid, self.to_pass = [], list(self.order), []
        if rules.players == 2:
            self.hands, self.to_draw = [[], []], self.order * size
        self.bids, self.tricks = [None for _ in self.seats], [0 for _ in self.seats]
        self.discarded, self.given = [[] for _ in self.seats], [[] for _ in self.seats]
        self.plays, self.trick, self.broken, self.to_play = [], [], False, self.order[0]
        self.face_down = [self.is_offered_blind_nil(seat) for seat in self.seats]

    def is_offered_blind_nil(self, seat):
        behind = max(self.scores) - self.scores[self.get_side(seat)] >= self.rules.blind_nil_deficit
        return self.rules.has_blind_nil and (behind or self.rules.blind_nil == "always")

    @property
    def turn(self):
        return (self.to_draw or self.to_bid or self.to_pass or [self.to_play])[0]

    def get_legal_actions(self):
        hand = self.hands[self.turn]
        if self.to_draw:
            return ["keep", "discard"]
        if self.to_bid:
            return self.get_legal_bids(self.turn)
        if self.to_pass:
            return list(hand)
        if self.trick:
            led_suit = get_suit(self.trick[0][1])
            return [card for card in hand if get_suit(card) == led_suit] or list(hand)
        if self.rules.spade_lead == "any":
            return list(hand)
        return [card for card in hand if self.broken or get_suit(card) != "S"] or list(hand)

    def get_legal_bids(self, seat):
        rules, partner = self.rules, self.get_partner(seat)
        if rules.mirrors:
            return [sum(get_suit(card) == "S" for card in self.hands[seat]) or "nil"]
        bids = ["nil"] * rules.nil + list(range(1, rules.hand_size + 1))
        if self.face_down[seat]:
            bids = ["blind_nil"]
        if partner is not None and self.bids[partner] is not None:
            bids = [
                bid for bid in bids if get_contract([self.bids[partner], bid]) >= rules.min_team_bid
            ]
        return bids + ["look"] * self.face_down[seat]

    def apply_action(self, action):
        assert action in self.get_legal_actions()
        seat = self.turn
        if self.to_draw:
            top, below, *self.stock = self.stock
            self.hands[seat].append(top if action == "keep" else below)
            self.discarded[seat].append(below if action == "keep" else top)
            self.to_draw.pop(0)
        elif self.to_bid:
            self.face_down[seat] = False
            if action != "look":
                self.bids[self.to_bid.pop(0)] = action
            if action == "blind_nil" and self.rules.blind_nil_pass:
                self.to_pass += [seat, seat, self.get_partner(seat), self.get_partner(seat)]
        elif self.to_pass:
            self.hands[self.to_pass.pop(0)].remove(action)
            self.hands[self.get_partner(seat)].append(action)
            self.given[seat].append(action)
        else:
            self.play_card(seat, action)

    def play_card(self, seat, card):
        self.hands[seat].remove(card)
        self.plays.append({"seat": seat, "card": card})
        self.trick.append((seat, card))
        self.to_play = self.get_next_seat(seat)
        led_suit = get_suit(self.trick[0][1])
        if get_suit(card) == "S" and led_suit != "S":
            self.broken = True
        if len(self.trick) == self.rules.players:
            spades = [entry for entry in self.trick if get_suit(entry[1]) == "S"]
            contenders = spades or [entry for entry in self.trick if get_suit(entry[1]) == led_suit]
            self.to_play, _ = max(contenders, key=lambda entry: get_strength(entry[1], self.rules))
            self.tricks[self.to_play] += 1
            self.trick = []
        if not any(self.hands):
            self.finish_hand()

    def finish_hand(self):
        rules, self.points = self.rules, []
        for side, seats in enumerate(rules.sides):
            bids, tricks = (
                [self.bids[seat] for seat in seats],
                [self.tricks[seat] for seat in seats],
            )
            points, self.bags[side] = score_side(bids, tricks, self.bags[side], rules)
            self.points.append(points)
            self.scores[side] += points
            if (
                rules.boston_wins
                and get_contract(bids) == rules.hand_size
                and is_contract_made(bids, tricks, rules)
            ):
                self.winner = side
        best = max(self.scores)
        has_loser = rules.losing_score != "off" and min(self.scores) <= rules.losing_score
        if self.winner is None and (self.tiebreak or best >= rules.target or has_loser):
            self.tiebreak = self.scores.count(best) > 1
            self.winner = None if self.tiebreak else self.scores.index(best)

    def get_view(self, seat):
        """Return the view without `rules`, and with `hand`, `legal` and `discarded` as sets."""
        partner = self.get_partner(seat)
        optional = {
            "tiebreak": self.tiebreak,
            "offer": self.to_draw and seat == self.turn and self.stock[0],
            "discarded": set(self.discarded[seat]),
            "given": self.given[seat],
            "received": partner is not None and self.given[partner],
        }
        return {
            **{"seat": seat, "dealer": self.dealer, "bids": self.bids, "plays": self.plays},
            **{"tricks": self.tricks, "scores": self.scores, "bags": self.bags},
            "hand": set() if self.face_down[seat] else set(self.hands[seat]),
            "legal": set(self.get_legal_actions()) if seat == self.turn else set(),
            **{name: value for name, value in optional.items() if value},
        }
