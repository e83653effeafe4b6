"""The schema of the training config: every setting, its default and its limits."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from spades_agents.neural.network import NetworkConfig
from spades_agents.spec import format_path_name
from spades_env.rules import Rules
from spades_env.validation import CaseInsensitive, NonBoolInt, Settings

Player = Literal[
    "self", "past", "random", "easy", "normal", "hard", "noisy_easy", "noisy_normal", "noisy_past"
]
# Saves store indices into this tuple, and the critic reads them one-hot, so its order is fixed.
PLAYERS: tuple[Player, ...] = get_args(Player)
SELF = PLAYERS.index("self")
MAX_WEIGHT_COUNT = 50  # In one table. Both tables' players must fit the int8 indices of a seating.
DEFAULT_TEACHER = "normal"
# The defaults with `start_from`. Large steps, `normal`'s playouts and forced exploration of bids
# weaken a trained policy.
FINE_TUNE_DEFAULTS = {
    "learning_rate": 5e-4,
    "minibatch_count": 8,
    "clip_range": 0.3,
    "playout_weight": 0,
    "opening_lead_weight": 1,
    "bid_min_probability": 0,
    "entropy_coef": (1.0, 0.3),
    "blind_nil_entropy_factor": 15,
    "win_weight": (0.6, 0.95),
}


def _format_path(value: Any) -> Any:
    return format_path_name(value) if isinstance(value, Path) else value


def _wrap_single_item(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _validate_positive_weight(weights: dict[str, float]) -> dict[str, float]:
    if not sum(weights.values()):
        raise ValueError("give at least one player a weight above 0")
    return weights


Probability = Annotated[float, Field(ge=0, le=1)]
Points = Annotated[float, Field(ge=0, le=100)]
TrickCount = Annotated[NonBoolInt, Field(ge=2, le=17)]
# Validation never resolves a name, so reading a stored config touches no file and runs no code.
Name = Annotated[str, BeforeValidator(_format_path)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_wrap_single_item)]
SamplingWeights = Annotated[
    dict[Name, Annotated[float, Field(ge=0, le=1000)]],
    Field(max_length=MAX_WEIGHT_COUNT),
    AfterValidator(_validate_positive_weight),
]


class BudgetConfig(Settings):
    """The length of a run, in minutes or in hands. All schedules span it."""

    minutes: float | None = Field(default=None, gt=0, le=1e6)
    """Wall time over all resumes, without one-off compilation."""
    hands: NonBoolInt | None = Field(default=None, gt=0, le=10**12)
    """Hands played by all workers. The same seed and worker count then give the same weights."""

    @model_validator(mode="after")
    def _validate_one_limit(self) -> Self:
        if (self.minutes is None) == (self.hands is None):
            raise ValueError("set either minutes or hands")
        return self

    def compute_fraction(self, seconds: float, hand_count: int) -> float:
        """Return the fraction of the budget that this much training uses. It may exceed 1."""
        return hand_count / self.hands if self.hands else seconds / 60 / (self.minutes or 0)


class MatchupConfig(Settings):
    """The other players and the standard settings, which are sampled for each game."""

    partners: SamplingWeights = Field(default={"self": 0.85, "normal": 0.1, "noisy_normal": 0.05})
    """Sampling weights of partners."""
    opponents: SamplingWeights = Field(
        default={"self": 0.7, "easy": 0.1, "normal": 0.1, "noisy_normal": 0.1}
    )
    """Sampling weights of opponents."""
    random_action_probability: Probability = 0.15
    """The probability that a `noisy_` player plays a uniformly random card."""
    rule_randomization_probability: Probability = 0.15
    """The probability, for each of the four standard settings, that a game differs from `rules`."""
    house_rule_probability: Probability = 0.5
    """With `network.all_rules`, the probability that a game has random house rules and scoring."""


class ImitationConfig(Settings):
    """Behaviour cloning. Without it, self-play stops bidding Nil."""

    teacher: Name = DEFAULT_TEACHER
    """The agent to clone."""
    records: Names = ()
    """Game records whose players are cloned, instead of a teacher."""
    players: Names = ()
    """The names in `records` to clone. By default, all."""
    only: bool = False
    """Whether the run ends with the clone, whatever its budget."""
    hands: NonBoolInt = Field(default=30_000, ge=0, le=10**9)
    """The most hands that each worker learns from. 0 skips the phase."""
    agreement: Probability = 0.75
    """The phase anneals and ends once this fraction of new bids, and of cards, are matched."""
    learning_rate: float = Field(default=1e-2, gt=0, le=1)
    """The learning rate, which falls to 0 over the last 40% of the phase."""

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if self.records and self.teacher != DEFAULT_TEACHER:
            raise ValueError("set either teacher or records")
        if self.players and not self.records:
            raise ValueError("players selects from records, which is empty")
        return self


class OutcomeConfig(Settings):
    """The last phase, in which the policy is frozen and its outcome head learns."""

    budget_fraction: Probability = 0.04
    """The phase's part of the budget. At 0 the model predicts no outcomes."""
    learning_rate: float = Field(default=5e-3, gt=0, le=1)
    """The initial rate, which falls to 0."""


class PPOConfig(Settings):
    """Self-play. A pair is a linear schedule from the start of self-play to its end."""

    batch_hands: NonBoolInt = Field(default=768, ge=16, le=262_144)
    """Hands that each worker plays in one iteration. On a GPU the default is up to 32,768."""
    endgame_start_ratio: float = Field(default=2, ge=0, le=16)
    """Exploring starts from a decisive endgame, per whole hand."""
    endgame_tricks: tuple[TrickCount, TrickCount] = (3, 7)
    """Each such start has at most so many tricks left, spread evenly over this range."""
    bidding_start_ratio: float = Field(default=0.05, ge=0, le=16)
    """Exploring starts from a skewed deal or a close finish, per whole hand."""
    minibatch_count: NonBoolInt = Field(default=16, ge=1, le=1024)
    """Minibatches in the one epoch of each iteration."""
    learning_rate: float = Field(default=5e-3, gt=0, le=1)
    """The initial rate of the card player."""
    warmup_iterations: NonBoolInt = Field(default=2, ge=1, le=10**6)
    """Iterations over which the policy's learning rate rises linearly from 0."""
    bidder_learning_rate_factor: float = Field(default=0.8, gt=0, le=10)
    """The bidder's learning rate, as a multiple of the card player's."""
    bid_scorer_learning_rate_factor: float = Field(default=1, gt=0, le=100)
    """The bid scorer's learning rate, as a multiple of the bidder's."""
    bidder_update_interval: NonBoolInt = Field(default=2, ge=1, le=1024)
    """Minibatches over which the bidder accumulates its gradient, since bids are few."""
    max_grad_norm: float = Field(default=1, gt=0, le=1e6)
    """The gradient of each model is clipped to this norm."""
    weight_decay: Probability = 0.01
    """Decoupled weight decay of the hidden matrices."""
    critic_width: NonBoolInt = Field(default=64, ge=8, le=2048)
    """Units in each of the critic's layers."""
    critic_blocks: NonBoolInt = Field(default=1, ge=1, le=8)
    """The critic's residual blocks, of two layers each."""
    critic_learning_rate_factor: float = Field(default=1, gt=0, le=100)
    """The critic's initial learning rate, as a multiple of the card player's."""
    critic_min_learning_rate_factor: Probability = 0.1
    """The critic's learning rate stops falling at this fraction of its initial value."""
    critic_warmup_iterations: NonBoolInt = Field(default=20, ge=0, le=10**6)
    """After `start_from`, iterations in which only the critic learns: at most 20% of the budget."""
    clip_range: float = Field(default=1, gt=0, le=10)
    """PPO clips the probability ratio to between 1 / (1 + this) and 1 + this."""
    max_log_ratio: float = Field(default=1.5, gt=0, le=20)
    """The upper bound on the log ratio. It bounds the loss of a negative advantage (dual clip)."""
    trace_decay: Probability = 0.7
    """The λ of the returns of cards. For bids it is 1."""
    return_correction_coef: Probability = 0.3
    """The weight of the sampled action's TD error in its advantage. At 0 only the critic counts."""
    bid_min_return_correction_coef: Probability = 0.5
    """The least such weight for bids, since a bidder that follows the critic alone overbids."""
    playout_weight: Probability = 0.8
    """The initial weight of determinized playouts in action values."""
    playout_hands: NonBoolInt = Field(default=400_000, ge=1, le=10**12)
    """That weight falls linearly to 0 over this many hands, and the critic has the rest."""
    playout_deal_count: NonBoolInt = Field(default=4, ge=1, le=64)
    """Deals of the hidden cards on which each candidate card is played out. Bids get twice that."""
    candidate_min_probability: float = Field(default=0.1, gt=0, le=1)
    """The critic evaluates every action with at least this probability, and samples the others."""
    bid_min_probability: Probability = 0.01
    """The least probability of trying `normal`'s bid, and each bid next to the likeliest one."""
    mistake_hands: NonBoolInt = Field(default=512, ge=0, le=10**6)
    """Hands of `normal` that each iteration searches for decisions that offer a mistake."""
    mistake_coef: float = Field(default=0.05, ge=0, le=100)
    """The weight in the loss of the log probability of those mistakes being avoided, per hand."""
    opening_lead_weight: Probability = 0.2
    """The weight of the first card's advantages. It rises to 1 over 70% of the hand."""
    decision_sample_rate: float = Field(default=0.8, gt=0, le=100)
    """A decision is trained on with this probability times its advantage norm over the mean."""
    decision_min_probability: float = Field(default=0.05, gt=0, le=1)
    """The lower bound on that probability. At 1, every decision is trained on."""
    entropy_coef: tuple[Points, Points] = (2.0, 0.2)
    """The entropy bonus of cards, in points per nat."""
    bid_entropy_factor: float = Field(default=1.5, ge=0, le=1000)
    """The bonus of bids is this times `entropy_coef`, since bids differ by more points."""
    blind_nil_entropy_factor: float = Field(default=8, ge=0, le=1000)
    """The bonus of the Blind Nil decision is this times the larger value of `entropy_coef`."""
    win_weight: tuple[Probability, Probability] = (0.3, 0.95)
    """The weight of the win probability in the utility. The score margin has the rest."""


class Config(Settings):
    """A resolved training config. `config_file.load_config` reads one."""

    version: Literal[2] = 2
    """The format of this file. A file without it may use the keys of any version."""
    seed: NonBoolInt = Field(default=0, ge=0, lt=2**63)
    """Determines the initial weights and every deal."""
    start_from: Name | None = None
    """A checkpoint, run directory or `champion` to fine-tune, instead of imitation."""
    workers: NonBoolInt = Field(default=0, ge=0, le=1024)
    """Processes on this machine. 0 is one per GPU, or one per CPU as far as memory allows."""
    device: Annotated[Literal["auto", "cpu", "cuda"], CaseInsensitive] = "cpu"
    """`cuda` needs the `cuda` extra. `auto` is CUDA where that and a GPU are available."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], CaseInsensitive] = "auto"
    """Of the matrix products. `auto` is bfloat16 where the hardware has instructions for it."""
    worker_timeout_seconds: float = Field(default=300, ge=1, le=86_400)
    """A worker that blocks the others for longer counts as lost."""
    checkpoint_seconds: float = Field(default=30, ge=0, le=1e6)
    """Time between saves."""
    checkpoint_hands: NonBoolInt | None = Field(default=None, gt=0, le=10**12)
    """Keeps a checkpoint, and measures the win rate, whenever a multiple of this is reached."""
    keep_checkpoints: NonBoolInt = Field(default=12, ge=3, le=10_000)
    """The most checkpoints that a run without `checkpoint_hands` keeps."""
    budget: BudgetConfig = BudgetConfig(minutes=3)
    rules: Rules = Rules()
    network: NetworkConfig = NetworkConfig()
    games: MatchupConfig = MatchupConfig()
    imitation: ImitationConfig = ImitationConfig()
    algorithm: PPOConfig = PPOConfig()
    outcomes: OutcomeConfig = OutcomeConfig()

    @model_validator(mode="before")
    @classmethod
    def _apply_fine_tune_defaults(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("start_from") is None:
            return fields
        if not isinstance(algorithm := fields.get("algorithm", {}), dict):
            return fields
        return fields | {"algorithm": FINE_TUNE_DEFAULTS | algorithm}

    @model_validator(mode="after")
    def _validate_imitation_runs(self) -> Self:
        for key in () if self.has_imitation else ("teacher", "records", "only"):
            if getattr(self.imitation, key) != getattr(ImitationConfig(), key):
                cause = "start_from" if self.imitation.hands else "imitation.hands = 0"
                raise ValueError(f"imitation.{key} is set, but {cause} skips imitation")
        return self

    @property
    def has_imitation(self) -> bool:
        return self.start_from is None and self.imitation.hands > 0

    def to_document(self) -> dict[str, Any]:
        """Return the form that TOML and JSON files store."""
        return self.model_dump(exclude_none=True)
