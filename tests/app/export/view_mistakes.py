"""Ways to build the view of a four-player game wrongly, and random edits of any view."""

from copy import deepcopy


def renumber_seats(view, new_seats, moves_lists=True):
    lists = {
        name: [view[name][new_seats.index(seat)] for seat in range(4)]
        for name in (("bids", "tricks") if moves_lists else ())
    }
    plays = [play | {"seat": new_seats[play["seat"]]} for play in view["plays"]]
    seats = {name: new_seats[view[name]] for name in ("seat", "dealer")}
    return view | lists | seats | {"plays": plays}


def split_plays(view):
    """Return the finished tricks' plays, and the current trick's."""
    count = len(view["plays"]) // 4 * 4
    return view["plays"][:count], view["plays"][count:]


def count_unfinished_trick(view):
    leader = next((play["seat"] for play in split_plays(view)[1]), None)
    return view | {
        "tricks": [count + (seat == leader) for seat, count in enumerate(view["tricks"])]
    }


def count_tricks_by_team(view):
    return view | {"tricks": [sum(view["tricks"][seat % 2 :: 2]) for seat in range(4)]}


def offer_whole_hand(view):
    return view if None in view["bids"] else view | {"legal": view["hand"]}


# Each mistake, and a part of the error message that names it.
MISTAKES = {
    "anticlockwise": (lambda view: renumber_seats(view, [0, 3, 2, 1]), "anticlockwise"),
    "partners side by side": (lambda view: renumber_seats(view, [0, 2, 1, 3]), "side by side"),
    "seats from 1": (lambda view: renumber_seats(view, [1, 2, 3, 4], False), "count from"),
    "finished tricks only": (
        lambda view: view | {"plays": split_plays(view)[0]},
        "lacks the cards",
    ),
    "current trick only": (lambda view: view | {"plays": split_plays(view)[1]}, "only the current"),
    "tricks by team": (count_tricks_by_team, "by team"),
    "unfinished trick counted": (count_unfinished_trick, "counts the unfinished"),
    "whole hand": (offer_whole_hand, "is the whole hand"),
    "scores swapped": (lambda view: view | {"scores": view["scores"][::-1]}, "`scores` is by team"),
}


def mutate_view(original, rng):
    """Return a copy with one random edit, which may leave it valid."""
    view = deepcopy(original)
    seat_count, plays, hand = len(view["bids"]), view["plays"], view["hand"]
    lists = [view[name] for name in view if isinstance(view[name], list) and view[name]]
    match rng.randrange(8):
        case 0:
            values = rng.choice(lists)
            del values[rng.randrange(len(values))]
        case 1:
            values = rng.choice(lists)
            first, second = (rng.randrange(len(values)) for _ in range(2))
            values[first], values[second] = values[second], values[first]
        case 2 if plays:
            first, second = rng.choice(plays), rng.choice(plays)
            first["card"], second["card"] = second["card"], first["card"]
        case 3 if plays and hand:
            play, index = rng.choice(plays), rng.randrange(len(hand))
            play["card"], hand[index] = hand[index], play["card"]
        case 4:
            view["bids"][rng.randrange(seat_count)] = rng.choice([None, "nil", "blind_nil", 1, 5])
        case 5:
            view[rng.choice(["seat", "dealer"])] = rng.randrange(seat_count)
        case 6:
            name = rng.choice(["spade_lead", "deuce_high", "bag_limit"])
            value = {"spade_lead": "any", "deuce_high": True, "bag_limit": 3}[name]
            if view["rules"].pop(name, None) is None:
                view["rules"][name] = value
        case _:
            view["scores"][0] = rng.randrange(-190, 490)
    return view
