"""Decides where a run starts: from new weights, from a checkpoint or from its latest save."""

import logging
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import torch

from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.neural.custom_network import create_network
from spades_agents.neural.transfer import transfer_weights
from spades_agents.spec import parse_agent_name, resolve_checkpoint_path
from spades_env.errors import SpadesError
from spades_env.validation import Settings
from spades_train.config import Config
from spades_train.config_file import ConfigSource, load_config
from spades_train.distributed.device import apply_device_defaults
from spades_train.inputs import RunInputs, read_inputs
from spades_train.players import find_unrequested_code, list_agent_names
from spades_train.run.directory import RunDirectory
from spades_train.state import Tensors, TrainingState

logger = logging.getLogger(__name__)

# The settings on which the tensors of a save depend.
IMMUTABLE_KEYS = (
    "seed",
    "start_from",
    "rules",
    "network",
    "games",
    "imitation.teacher",
    "imitation.records",
    "imitation.players",
    "algorithm.critic_width",
    "algorithm.critic_blocks",
    "algorithm.batch_hands",
)
# `start_from` can add what these keys of `network` describe to a checkpoint that lacks it.
EXTENSIBLE_KEYS = ("bid_width", "outcome_width", "all_rules")


class RunSpec(NamedTuple):
    """A run's config and inputs, and at most one of a state to resume and weights to fine-tune."""

    config: Config
    inputs: RunInputs
    state: TrainingState | None = None
    initial_weights: Tensors | None = None


def resolve_run(
    source: ConfigSource, overrides: dict[str, Any], directory: RunDirectory, resume: bool
) -> RunSpec:
    """Validate a request to train in `directory`, without writing to it.

    A resumed run uses its stored config with `overrides`, unless `source` is a `Config`.

    Raises:
        SpadesError: If the run would overwrite files, cannot continue or would train nothing.
    """
    if directory.is_empty():
        return _resolve_new_run(apply_device_defaults(load_config(source, overrides)))
    if not directory.config_path.is_file():
        raise SpadesError(f"{directory.path} is not empty, and holds no run: choose another --out")
    if not resume:
        raise SpadesError(
            f"{directory.path} already holds a run: use --resume, or choose another --out"
        )
    config = load_config(directory.config_path, overrides)
    requested = load_config(source, overrides)
    if isinstance(source, Config):
        config = _inherit_derived_settings(requested, config)
    elif ignored_keys := _find_differences(requested, config, sorted(requested.model_fields_set)):
        logger.warning("Resuming with the run's own %s, not %s's.", ", ".join(ignored_keys), source)
    _require_requested_code(config, requested, directory)
    if not (state := directory.read_latest_state()):
        return _resolve_new_run(config)

    if changed_keys := _find_differences(state.config, config, IMMUTABLE_KEYS):
        raise SpadesError(
            f"{changed_keys[0]} cannot change within a run. To start a new run from its weights, "
            f"replace --resume by: {directory.format_fine_tune_options()}"
        )
    if config.imitation.only and state.progress.self_play_start is not None:
        raise SpadesError(f"imitation.only cannot be set: {directory.path} has begun self-play")
    budget, seconds, hand_count = config.budget, state.progress.seconds, state.progress.hand_count
    is_spent = not config.imitation.only and budget.compute_fraction(seconds, hand_count) >= 1
    if config != state.config and is_spent:
        limit = f"{budget.hands:,} hands" if budget.hands else f"{budget.minutes:g} minutes"
        raise SpadesError(
            f"{directory.path} has trained for {seconds / 60:.3g} minutes on {hand_count:,} hands, "
            f"so a total budget of {limit} leaves nothing to train. Give a larger budget"
        )
    inputs = read_inputs(config, is_imitating=state.progress.self_play_start is None)
    for name, digest in inputs.digests.items():
        if digest != state.input_digests.get(name):
            raise SpadesError(
                f"{name} has changed since {directory.path} was saved. Restore it, or to start a "
                "new run from the weights, replace --resume by: "
                f"{directory.format_fine_tune_options()}"
            )
    return RunSpec(config, inputs, state)


def has_same_config(directory: RunDirectory, config: Config) -> bool:
    """Return whether `directory` holds a run that `config` started."""
    if not directory.config_path.is_file():
        return False
    stored, config = load_config(str(directory.config_path)), apply_device_defaults(config)
    ignored_keys = {"network"} if config.start_from else None  # The checkpoint determines it.
    return stored.model_dump(exclude=ignored_keys) == config.model_dump(exclude=ignored_keys)


def _require_requested_code(config: Config, requested: Config, directory: RunDirectory) -> None:
    specs = {name: parse_agent_name(name) for name in list_agent_names(config)}
    if names := find_unrequested_code(config, specs, requested):
        is_factory = names[0] == config.network.factory
        option = f"add --set network.factory={names[0]}, or " if is_factory else ""
        raise SpadesError(
            f"{directory.path} trains with {names[0]!r}, and resuming runs no code that only a run "
            f"directory names. If you trust it, {option}give {directory.config_path} as the config"
        )


def _inherit_derived_settings(config: Config, stored: Config) -> Config:
    """Fill in the unset settings that the run took from its device or from `start_from`."""
    algorithm = {"batch_hands": stored.algorithm.batch_hands}
    algorithm |= config.algorithm.model_dump(exclude_unset=True)
    update: dict[str, Settings] = {"algorithm": config.algorithm.model_copy(update=algorithm)}
    if config.start_from:
        network = config.network.model_dump(exclude_unset=True)
        update["network"] = stored.network.model_copy(update=network)
    return config.model_copy(update=update)


def _resolve_new_run(config: Config) -> RunSpec:
    if (name := config.start_from) is None:
        return RunSpec(config, read_inputs(config))
    path = resolve_checkpoint_path(name, config.rules, allow_nearest=True)
    network, _ = load_checkpoint(path, config.network.factory)
    stored, requested = network.config, config.network.model_dump(exclude_unset=True)
    for key, value in requested.items():
        old_value = getattr(stored, key)
        if value != old_value and (old_value or key not in EXTENSIBLE_KEYS):
            raise SpadesError(f"network differs from that of {name}, which has {stored}")
    if network.rules.players != config.rules.players:
        raise SpadesError(
            f"{name} is for {network.rules.players} players, and these rules have "
            f"{config.rules.players}: train without start_from"
        )
    config = config.model_copy(update={"network": stored.model_copy(update=requested)})
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        extended = create_network(config.rules, config.network)
    transfer_weights(network, extended)
    return RunSpec(config, read_inputs(config), initial_weights=extended.state_dict())


def _find_differences(first: Settings, second: Settings, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if attrgetter(key)(first) != attrgetter(key)(second)]
