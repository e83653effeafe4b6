// Finds where a position contradicts itself. A check returns a message if it fails.
// Nothing here deals, scores, or infers the cards of other seats.

const RANKS = "23456789TJQKA";
const PASS_SIZE = 2;

const getSuit = (card) => (card[1] === "J" ? "S" : card[1]);
const isSpade = (card) => getSuit(card) === "S";
const formatList = (values) => `[${values.join(", ")}]`;
const getSeatAfter = ({ rules }, seat, step = 1) => (seat + step) % rules.players;
const getPartner = (position, seat) => getSeatAfter(position, seat, position.rules.players / 2);
const listBidders = (position) =>
  position.bids.map((_, index) => getSeatAfter(position, position.dealer, index + 1));
const listPlayedCards = (plays, seat) =>
  plays.filter((play) => play.seat === seat).map((play) => play.card);

function findTrickWinner(trick, rules) {
  const topSpades = [rules.deuce_high && "2S", "LJ", "BJ"];
  const getPower = ({ card }) => {
    if (topSpades.includes(card)) return 40 + topSpades.indexOf(card);
    if (isSpade(card)) return 20 + RANKS.indexOf(card[0]);
    return getSuit(card) === getSuit(trick[0].card) ? RANKS.indexOf(card[0]) : -1;
  };
  return trick.reduce((best, play) => (getPower(play) > getPower(best) ? play : best)).seat;
}

function listPlayableCards(cards, trick, mayLeadSpades) {
  const playable = cards.filter((card) =>
    trick.length > 0 ? getSuit(card) === getSuit(trick[0].card) : mayLeadSpades || !isSpade(card),
  );
  return playable.length > 0 ? playable : cards;
}

const describePlayRule = (trick) =>
  trick.length > 0
    ? `a seat must follow suit to ${trick[0].card}`
    : 'spades are not broken (if they may be led at any time, set rules.spade_lead to "any")';

/** The bids of `seat`, whose spades are counted only under Mirrors. */
function listBids(position, seat) {
  const { rules, bids, scores } = position;
  const [bidders, partner] = [listBidders(position), getPartner(position, seat)];
  const isSecond = rules.min_team_bid > 0 && bidders.indexOf(partner) < bidders.indexOf(seat);
  const minimum = isSecond ? rules.min_team_bid - (Number(bids[partner]) || 0) : 0;
  const deficit = Math.max(...scores) - scores[seat % scores.length];
  const isFaceDown =
    rules.blind_nil === "always" ||
    (rules.blind_nil === "behind" && deficit >= rules.blind_nil_deficit);
  let faceUpBids = Array.from({ length: rules.hand_size + 1 }, (_, bid) => bid);
  faceUpBids = faceUpBids.filter((bid) => bid >= Math.max(minimum, rules.nil ? 0 : 1));
  if (rules.mirrors && seat === position.seat) {
    faceUpBids = [
      [...position.hand, ...listPlayedCards(position.plays, seat)].filter(isSpade).length,
    ];
  }
  const faceDownBids = minimum > 0 ? ["look"] : ["blind_nil", "look"];
  return {
    faceUp: faceUpBids.map((bid) => bid || "nil"),
    faceDown: isFaceDown ? faceDownBids : [],
  };
}

function describeBidRules({ rules }, bid) {
  const names = ["nil", "mirrors", "min_team_bid"];
  if (bid === "blind_nil") names.push("blind_nil", "blind_nil_deficit");
  const settings = names.map((name) => `${name}=${rules[name]}`).join(", ");
  const hint = ". Check `rules`, and that `scores` is by team number and not [ours, theirs]";
  return `under ${settings}${bid === "blind_nil" && rules.blind_nil === "behind" ? hint : ""}`;
}

function checkBids(position) {
  let waitingSeat;
  for (const seat of listBidders(position)) {
    const bid = position.bids[seat];
    if (bid === null) waitingSeat ??= seat;
    else if (waitingSeat !== undefined)
      return `bids: seat ${seat} has bid before seat ${waitingSeat}`;
    else if (!Object.values(listBids(position, seat)).flat().includes(bid)) {
      return `bids: seat ${seat} cannot bid ${bid} ${describeBidRules(position, bid)}`;
    }
  }
}

/** The seat that gives each card of the observer's team in the Blind Nil pass, in order. */
function listPassers(position) {
  const { rules, bids, seat } = position;
  if (!rules.blind_nil_pass || bids.includes(null)) return [];
  return listBidders(position)
    .filter(
      (bidder) =>
        bids[bidder] === "blind_nil" && [seat, getPartner(position, seat)].includes(bidder),
    )
    .flatMap((bidder) => [bidder, getPartner(position, bidder)])
    .flatMap((passer) => Array(PASS_SIZE).fill(passer));
}

function checkPassedCards(position) {
  const { seat, hand, plays, given, received } = position;
  const passers = listPassers(position).slice(0, given.length + received.length);
  const givenCount = passers.filter((passer) => passer === seat).length;
  if (given.length !== givenCount || received.length !== passers.length - givenCount) {
    return "given, received: the counts do not match the passes that are due";
  }
  const ownCards = [...hand, ...listPlayedCards(plays, seat)];
  for (const card of [...given, ...received]) {
    const count = (cards) => cards.filter((other) => other === card).length;
    const dealtCount = count(ownCards) + count(given) - count(received);
    if (dealtCount > 1) return `given: ${card} was given away but is still in the hand`;
    if (dealtCount < 0) return `received: ${card} is not in the hand`;
  }
}

/** Returns the state after `plays`, or a `message` about the first that is impossible. */
function replayPlays(position) {
  const { rules, plays } = position;
  const tricks = Array(rules.players).fill(0);
  let [turn, trick] = [getSeatAfter(position, position.dealer), []];
  let mayLeadSpades = rules.spade_lead === "any";
  // The cards that each seat is known to hold: those that it plays later, and the observer's hand.
  const knownCards = tricks.map((_, seat) => listPlayedCards(plays, seat));
  knownCards[position.seat].push(...position.hand);
  for (const [index, play] of plays.entries()) {
    const { seat, card } = play;
    if (seat !== turn)
      return { message: `plays.${index}: it is seat ${turn}'s turn, not seat ${seat}'s` };
    const playable = listPlayableCards(knownCards[seat], trick, mayLeadSpades);
    if (!playable.includes(card)) {
      const reason = `it holds ${playable[0]}, and ${describePlayRule(trick)}`;
      return { message: `plays.${index}: seat ${seat} cannot play ${card}: ${reason}` };
    }
    knownCards[seat].shift();
    trick.push(play);
    mayLeadSpades ||= isSpade(card) && !isSpade(trick[0].card);
    turn = getSeatAfter(position, seat);
    if (trick.length === rules.players) {
      [turn, trick] = [findTrickWinner(trick, rules), []];
      tricks[turn]++;
    }
  }
  return { turn, trick, tricks, mayLeadSpades };
}

/** Returns the phase's `turn`, its `actions`, and the `rule` that excludes the others. */
function describeTurn(position, replay) {
  const { seat, hand, bids, given, received, offer } = position;
  if (offer.length > 0)
    return { turn: seat, actions: ["keep", "discard"], rule: "a card is on offer" };
  const bidder = listBidders(position).find((other) => bids[other] === null);
  if (bidder !== undefined) {
    const { faceUp, faceDown } = listBids(position, seat);
    const isFaceDown = hand.length === 0 && faceDown.length > 0;
    const face = isFaceDown ? "down" : "up";
    const rule = `the seat bids, with its cards face ${face}, ${describeBidRules(position)}`;
    return { turn: bidder, actions: isFaceDown ? faceDown : faceUp, rule, isFaceDown, isBid: true };
  }
  const passer = listPassers(position)[given.length + received.length];
  if (passer !== undefined)
    return { turn: passer, actions: hand, rule: "the seat passes any card" };
  const { turn, trick, mayLeadSpades } = replay;
  const actions = listPlayableCards(hand, trick, mayLeadSpades);
  const rule =
    actions.length < hand.length ? describePlayRule(trick) : "the seat may play any card";
  return { turn, actions, rule, isPlay: true };
}

function checkDraw({ rules, bids, offer, discarded }) {
  if (rules.players !== 2) return;
  if (offer.length > 0 && bids.some((bid) => bid !== null)) return "bids: the draw is not over";
  if (
    offer.length > 0 ? discarded.length >= rules.hand_size : discarded.length !== rules.hand_size
  ) {
    return (
      `discarded: ${discarded.length} cards, but the draw takes ${rules.hand_size} turns, ` +
      "with a card on offer at each and none afterwards"
    );
  }
}

function checkHandSize(
  { rules, seat, hand, plays, given, received, offer, discarded },
  { isFaceDown },
) {
  const dealtCount = offer.length > 0 ? discarded.length : rules.hand_size;
  const expected =
    dealtCount + received.length - given.length - listPlayedCards(plays, seat).length;
  if (hand.length !== expected && !isFaceDown)
    return `hand: expected ${expected} cards, not ${hand.length}`;
}

/** A game may offer fewer bids than the rules allow, for example to cap a team's contract. */
function checkLegalActions({ legal, hand, deck }, { actions, rule, isBid }) {
  const strayCard = [...legal.keys()].find((action) => action in deck && !hand.includes(action));
  if (strayCard) return `legal: ${strayCard} is not in the hand`;
  const isSubset = [...legal.keys()].every((action) => actions.includes(action));
  if (isSubset && (isBid || legal.size === actions.length)) return;
  return `legal: expected ${formatList(actions)}, since ${rule}`;
}

/** Returns the first contradiction's `message`, and the tricks that valid plays give. */
export function findContradiction(position) {
  const { seat, plays, tricks } = position;
  const replay = replayPlays(position);
  const turn = !replay.message && describeTurn(position, replay);
  const checks = [
    () =>
      checkDraw(position) ?? checkBids(position) ?? checkPassedCards(position) ?? replay.message,
    () => plays.length > 0 && !turn.isPlay && "plays: the bidding and passing are not over",
    () => turn.turn !== seat && `seat: it is seat ${turn.turn}'s turn, not seat ${seat}'s`,
    () =>
      `${tricks}` !== `${replay.tricks}` &&
      `tricks: the plays give ${formatList(replay.tricks)}, not ${formatList(tricks)}`,
    () => checkHandSize(position, turn) ?? checkLegalActions(position, turn),
  ];
  for (const check of checks) {
    const message = check();
    if (message) return { message, replayedTricks: replay.tricks };
  }
}
