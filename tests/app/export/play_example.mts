// Plays one hand of a small game whose every move comes from the package's example.ts.
import { loadBot } from "spades-bot";

import { type Compass, type GameState, type PlayingCard, chooseMove } from "./example.ts";

const SEATS: Compass[] = ["south", "west", "north", "east"];
const SUITS = ["clubs", "diamonds", "hearts", "spades"] as const;
const deck = SUITS.flatMap((suit) => Array.from({ length: 13 }, (_, i) => ({ rank: i + 2, suit })));
const createPlayer = (seat: number) => ({
  hand: deck.filter((_, i) => Math.floor(((i * 17) % 52) / 13) === seat),
  tricksWon: 0,
});
const game: GameState = {
  turn: "north",
  dealer: "west",
  players: {
    south: createPlayer(0),
    west: createPlayer(1),
    north: createPlayer(2),
    east: createPlayer(3),
  },
  finishedTricks: [],
  currentTrick: [],
  teams: { northSouth: { score: 142, bags: 2 }, eastWest: { score: -13, bags: 7 } },
  choices: [...Array(14).keys()],
};
const bot = await loadBot();
const passTurn = () => (game.turn = SEATS[(SEATS.indexOf(game.turn) + 1) % 4]!);

for (let count = 0; count < 4; count++, passTurn()) {
  game.players[game.turn].bid = (await chooseMove(bot, game)) as number;
}
let areSpadesBroken = false;
while (game.finishedTricks.length < 13) {
  const [player, ledSuit] = [game.players[game.turn], game.currentTrick[0]?.card.suit];
  const cards = player.hand.filter(({ suit }) =>
    ledSuit ? suit === ledSuit : areSpadesBroken || suit !== "spades",
  );
  game.choices = cards.length > 0 ? cards : player.hand;
  const card = (await chooseMove(bot, game)) as PlayingCard;
  player.hand = player.hand.filter((other) => other !== card);
  areSpadesBroken ||= card.suit === "spades" && ledSuit !== undefined && ledSuit !== "spades";
  game.currentTrick.push({ player: game.turn, card });
  passTurn();
  if (game.currentTrick.length < 4) continue;
  const getPower = ({ rank, suit }: PlayingCard) =>
    suit === "spades" ? 20 + rank : suit === ledSuit ? rank : 0;
  game.turn = game.currentTrick.toSorted((a, b) => getPower(b.card) - getPower(a.card))[0]!.player;
  game.players[game.turn].tricksWon++;
  game.finishedTricks.push(game.currentTrick.splice(0));
}
console.log(
  SEATS.flatMap((seat) => game.players[seat].hand).length,
  game.finishedTricks.flat().length,
);
