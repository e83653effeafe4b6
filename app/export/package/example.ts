// Builds a view from a typical game's state. Copy this file into your game, and adapt it.

import type { Action, Bid, Bot, View } from "spades-bot";

export type Compass = "south" | "west" | "north" | "east";
export interface PlayingCard {
  /** 2 to 14, the ace. */
  rank: number;
  suit: "clubs" | "diamonds" | "hearts" | "spades";
}
export type Trick = { player: Compass; card: PlayingCard }[];

export interface GameState {
  turn: Compass;
  dealer: Compass;
  /** A `bid` of 0 is Nil. */
  players: Record<Compass, { hand: PlayingCard[]; bid?: number; tricksWon: number }>;
  finishedTricks: Trick[];
  currentTrick: Trick;
  /** As they were at the start of the hand. */
  teams: Record<"northSouth" | "eastWest", { score: number; bags: number }>;
  /** What the game lets the player on turn do: the bids in the bidding, and else the cards. */
  choices: (number | PlayingCard)[];
}

// In the order of play, so that seats 0 and 2 are team 0.
const SEATS: Compass[] = ["south", "west", "north", "east"];

const formatCard = ({ rank, suit }: PlayingCard) =>
  "23456789TJQKA".charAt(rank - 2) + suit.charAt(0).toUpperCase();
const formatBid = (bid: number): Bid => (bid === 0 ? "nil" : bid);
const formatChoice = (choice: number | PlayingCard): Action =>
  typeof choice === "number" ? formatBid(choice) : formatCard(choice);

export function buildView(game: GameState): View {
  const players = SEATS.map((name) => game.players[name]);
  const teams = [game.teams.northSouth, game.teams.eastWest];
  return {
    seat: SEATS.indexOf(game.turn),
    dealer: SEATS.indexOf(game.dealer),
    hand: game.players[game.turn].hand.map(formatCard),
    bids: players.map(({ bid }) => (bid === undefined ? null : formatBid(bid))),
    plays: [...game.finishedTricks.flat(), ...game.currentTrick].map(({ player, card }) => ({
      seat: SEATS.indexOf(player),
      card: formatCard(card),
    })),
    tricks: players.map(({ tricksWon }) => tricksWon),
    scores: teams.map(({ score }) => score),
    bags: teams.map(({ bags }) => bags),
    legal: game.choices.map(formatChoice),
    rules: { target: 500, blind_nil: "off" },
  };
}

/** Returns the member of `game.choices` that the bot selects. */
export async function chooseMove(bot: Bot, game: GameState): Promise<number | PlayingCard> {
  const view = buildView(game);
  return game.choices[view.legal.indexOf(await bot.choose(view))]!;
}
