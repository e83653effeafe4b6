export type Level = "easy" | "normal" | "hard";
/** Rank then suit, such as "TH" or "AS". The jokers are "LJ" and "BJ". */
export type Card = string;
export type Bid = number | "nil" | "blind_nil";
/** A card, a bid, "look", or in the two-player draw "keep" or "discard". */
export type Action = Card | number;

/** An omitted rule has its default. */
export interface Rules {
  preset?: string;
  target?: number;
  nil?: boolean;
  blind_nil?: "off" | "behind" | "always";
  bag_penalty?: boolean;
  players?: number;
  hand_size?: number;
  double_nil?: boolean;
  min_team_bid?: number;
  ten_for_two_hundred?: boolean;
  boston_wins?: boolean;
  jokers?: boolean;
  deuce_high?: boolean;
  blind_nil_pass?: boolean;
  mirrors?: boolean;
  nil_points?: number;
  blind_nil_points?: number;
  blind_nil_deficit?: number;
  bag_limit?: number;
  bag_penalty_points?: number;
  losing_score?: number | "off";
  failed_nil_tricks?: "bags" | "contract" | "ignored";
  spade_lead?: "broken" | "any";
}

/** The information available to the seat on turn. Seats count from 0, in the order of play. */
export interface View {
  seat: number;
  dealer: number;
  /** Empty while the cards are face down. */
  hand: readonly Card[];
  /** By seat; null where the seat has not bid yet. */
  bids: readonly (Bid | null)[];
  /** This hand's cards in order, with those of the current trick. */
  plays: readonly { seat: number; card: Card }[];
  /** By seat, without the current trick. */
  tricks: readonly number[];
  /** By team, at the start of the hand. Seat 0 is in team 0, and seat 1 in team 1. */
  scores: readonly number[];
  bags: readonly number[];
  legal: readonly Action[];
  rules?: Rules;
  /** Whether a tie prevented the game from ending. */
  tiebreak?: boolean;
  /** In the two-player draw. */
  offer?: Card;
  discarded?: readonly Card[];
  /** In the Blind Nil pass. */
  given?: readonly Card[];
  received?: readonly Card[];
}

/** A level's strength, and its results against a rule-based bot. */
export interface Strength {
  strength: number;
  opponent: string;
  games: number;
  win_rate: number;
  win_rate_ci: [number, number];
  points_per_hand: number;
}

/** What the model expects, from the seat's own knowledge, if it plays every seat from here on. */
export interface Evaluation {
  /** That the seat's team wins the game. */
  winProbability: number;
  /** That the seat's team makes its contract. */
  contractProbability: number;
  /** That the opponents miss theirs. */
  setProbability: number;
  /** By seat: that it makes its Nil, or null for a seat without one. */
  nilProbabilities: (number | null)[];
  /** By seat: its tricks at the end of the hand. */
  expectedTricks: number[];
}

/** The evaluation and `reason` are present if `metadata.predicts_outcomes`. */
export interface Advice extends Partial<Evaluation> {
  action: Action;
  /** At full strength. Of equivalent cards, the lowest has all the probability. */
  probability: number;
  /** An English phrase whose subject is the action. */
  reason?: string;
}

/** Give at most one of the two. */
export interface Difficulty {
  level?: Level;
  /** From 0 to 1, where 1 is the level "hard". */
  strength?: number;
}

/** Each method rejects with a `SpadesError` if `view` is invalid or contradicts itself. */
export interface Bot {
  /** For a bot that was loaded with a `strength`, the nearest level. */
  readonly level: Level;
  readonly strength: number;
  readonly metadata: {
    rules: Rules;
    levels: Record<Level, Strength>;
    all_rules: boolean;
    predicts_outcomes: boolean;
    [key: string]: unknown;
  };
  /** Selects one of `view.legal`. `options` apply to this call alone. */
  choose(view: View, options?: Difficulty): Promise<Action>;
  /** As a callback of `map`, it ignores the index. */
  choose(view: View, index: number): Promise<Action>;
  /** The evaluation after the best action. Rejects unless `metadata.predicts_outcomes`. */
  evaluate(view: View): Promise<Evaluation>;
  /** Every legal action, most probable first. */
  advise(view: View): Promise<Advice[]>;
}

/** The default level is "hard". */
export interface Options extends Difficulty {
  /** The same seed and the same views give the same choices. */
  seed?: number;
  /** The URL of a model.onnx to use in place of the bundled model. Under Node, also a path. */
  modelUrl?: string | URL;
  /** Called with the fraction of the model that has loaded. The last call has 1. */
  onProgress?: (fraction: number) => void;
  /** Aborts the loading: `loadBot` then rejects with `signal.reason`. */
  signal?: AbortSignal;
}

/** Rejects with a `SpadesError` if an option is invalid or the download fails. */
export function loadBot(options?: Options): Promise<Bot>;

/** A malformed view, a game that the model cannot play, or a model that fails to load. */
export class SpadesError extends Error {}
