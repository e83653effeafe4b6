// Converts the model's output `outcomes` to evaluations, and explains how the actions differ.

const MIN_CHANGE = 0.02; // A smaller change of a probability is within the model's error.

const isNil = (bid) => bid === "nil" || bid === "blind_nil";
const formatPercent = (probability) => `${Math.round(100 * probability)}%`;

/** Reads the row of `outcomes` for `action`. In it, seats count from the seat on turn. */
export function readEvaluation(row, { seat, bids }, action) {
  const seatCount = bids.length;
  const getValue = (start, other) => row[start + ((other - seat + seatCount) % seatCount)];
  const hasNil = (other) => isNil(bids[other]) || (other === seat && isNil(action));
  return {
    winProbability: row[0],
    contractProbability: row[1],
    setProbability: row[2],
    nilProbabilities: bids.map((_, other) => (hasNil(other) ? getValue(3, other) : null)),
    expectedTricks: bids.map((_, other) => getValue(3 + seatCount, other)),
  };
}

/** Lists the events that the seat wants within the hand, each with its probability. */
function listGoals(evaluation, { seat, scores }) {
  const goals = new Map([
    ["making your contract", evaluation.contractProbability],
    ["setting the opponents", evaluation.setProbability],
  ]);
  evaluation.nilProbabilities.forEach((probability, other) => {
    if (probability === null) return;
    if (other === seat) goals.set("making your Nil", probability);
    else if ((other - seat) % scores.length === 0) goals.set("your partner's Nil", probability);
    else goals.set(`breaking the Nil of seat ${other}`, 1 - probability);
  });
  return goals;
}

/** Names the goal that `entry` improves most over `other` if `sign` is 1, or harms most if -1. */
function compareActions(entry, other, sign, position) {
  const otherGoals = listGoals(other, position);
  const changes = [...listGoals(entry, position)]
    .filter(([goal]) => otherGoals.has(goal))
    .map(([goal, after]) => ({ goal, before: otherGoals.get(goal), after }));
  changes.push({
    goal: "winning the game",
    before: other.winProbability,
    after: entry.winProbability,
  });
  const getGain = ({ before, after }) => sign * (after - before);
  const [change] = changes.sort((a, b) => getGain(b) - getGain(a));
  if (getGain(change) < MIN_CHANGE) {
    if (getGain(changes.at(-1)) > -MIN_CHANGE)
      return `has about the same chances as ${other.action}`;
    return sign > 0
      ? `is preferred to ${other.action}, though its chances are no better`
      : `is ranked below ${other.action}, though its chances are no worse`;
  }
  const [before, after] = [change.before, change.after].map(formatPercent);
  const verb = sign > 0 ? "raises" : "lowers";
  const effect = `${verb} the chance of ${change.goal} from ${before} to ${after}`;
  return `${effect}, compared with ${other.action}`;
}

function describeBid(entry, bid, { seat }) {
  if (isNil(bid))
    return `puts the chance of making your Nil at ${formatPercent(entry.nilProbabilities[seat])}`;
  const tricks = entry.expectedTricks[seat].toFixed(1);
  const percent = formatPercent(entry.contractProbability);
  return `expects ${tricks} tricks, and puts the chance of making your contract at ${percent}`;
}

/**
 * Returns a reason for each of `entries`, which are evaluations with an `action`, best first. The
 * best action is compared with the next, and any other with the best.
 *
 * `actions` are their canonical names, and `standIns` the index in `entries` of each entry's lowest
 * equivalent card.
 */
export function explainActions(entries, actions, standIns, position) {
  const [best, runnerUp] = entries.filter((_, index) => standIns[index] === index);
  return entries.map((entry, index) => {
    if (standIns[index] !== index) return `is equivalent to ${entries[standIns[index]].action}`;
    if (isNil(actions[index]) || Number.isInteger(actions[index]))
      return describeBid(entry, actions[index], position);
    if (entries.length === 1) return "is the only legal move";
    if (!runnerUp) return "is equivalent to every other legal card";
    return entry === best
      ? compareActions(best, runnerUp, 1, position)
      : compareActions(entry, best, -1, position);
  });
}
