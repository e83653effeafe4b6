"""The vector environment and the trainer on a GPU, beside the limit that its memory sets."""

from typing import Any

from benchmarks.measure import SPADES_EXECUTABLE
from benchmarks.probe import Workload
from benchmarks.strength import evaluate_model, train_model
from benchmarks.suite import Rows, Suite, format_number

CONFIG, GAME_COUNT = "champion_gpu", 8000


def measure_cuda(suite: Suite) -> Rows:
    yield "Measure", "Result", "Bytes moved for each", "Limit by bandwidth"
    bandwidth = suite.measure_speed("cuda:copy_memory").rate
    yield "A copy in GPU memory", f"{bandwidth / 1e12:.2f} TB/s", "", ""

    def format_row(name: str, rate: float, byte_count: float) -> tuple[str, ...]:
        return name, *map(format_number, (rate, byte_count, bandwidth / byte_count))

    for game_count in (4096, 65_536, 1_048_576):
        rate = suite.measure_speed("cuda:step_vector_env", game_count).rate
        yield format_row(f"`vector_env`, {game_count:,} games: steps/s", rate, _count_step_bytes())

    from spades_agents.neural.checkpoint import load_checkpoint
    from spades_agents.spec import resolve_checkpoint_path

    model = train_model(suite, SPADES_EXECUTABLE, CONFIG, f"--minutes={suite.minutes}")
    _, metadata = load_checkpoint(resolve_checkpoint_path(model))
    yield format_row(f"`{CONFIG}`: hands/s", metadata.hands / metadata.seconds, _count_hand_bytes())
    name = f"Its wins of {GAME_COUNT:,} against MODEL after {60 * suite.minutes:g} s"
    yield name, evaluate_model(model, suite.model, game_count=GAME_COUNT), "", ""


def copy_memory() -> Workload:
    """Count the bytes read and written."""
    import torch

    source, target = torch.rand(2, 1 << 28, device="cuda")
    while True:
        target.copy_(source)
        torch.cuda.synchronize()
        yield 2 * source.nbytes


def step_vector_env(game_count: int) -> Workload:
    import spades_env

    envs, step_count = spades_env.vector_env(game_count, device="cuda"), 20
    envs.reset(seed=1)
    while True:
        # A finished game spends one step on its restart. Reading the sum waits for the GPU.
        ends = sum(envs.step(envs.random_actions())[2].sum() for _ in range(step_count))
        yield step_count * game_count - int(ends)


def _count_step_bytes() -> int:
    """A step reads and writes the game, and writes the observation, the mask and the rewards."""
    from spades_env import Layout, Rules
    from spades_env.engine.state import GAME_STATE

    rules = Rules()
    return 2 * GAME_STATE.itemsize + Layout(rules).size + rules.action_count + 4 * rules.players


def _count_hand_bytes() -> float:
    """Add up the results of all torch operations in an iteration, each written and read once."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    from spades_train.config_file import load_config
    from spades_train.distributed.device import Device
    from spades_train.distributed.process_group import ProcessGroup
    from spades_train.trainer import Trainer

    class ByteCounter(TorchDispatchMode):
        byte_count = 0

        def __torch_dispatch__(self, operator: Any, _: Any, args: Any, kwargs: Any = None) -> Any:
            result = operator(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and not operator.is_view:
                self.byte_count += 2 * result.nbytes
            return result

    config = load_config(CONFIG)
    trainer = Trainer(config, Device(config), ProcessGroup())
    while trainer.progress.self_play_start is None:
        trainer.run_iteration()
    with ByteCounter() as counter:
        trainer.run_iteration()
    return counter.byte_count / config.algorithm.batch_hands
