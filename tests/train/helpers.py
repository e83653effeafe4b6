"""Small runs of the trainer, in this process or in a subprocess."""

import json
import runpy
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from spades_agents.neural.checkpoint import load_checkpoint
from spades_train.config_file import load_config
from spades_train.distributed.device import Device
from spades_train.distributed.process_group import ProcessGroup
from spades_train.run.launch import launch_run
from spades_train.trainer import Trainer
from tests import ROOT

TINY = str(Path(__file__).with_name("tiny.toml"))


def create_trainer(config):
    return Trainer(config, Device(config), ProcessGroup())


def create_quick_trainer(**overrides):
    """Overrides are keyword arguments, with `__` for each dot."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return create_trainer(load_config("quick", dotted))


def run_training(directory, overrides=None, source=TINY, **options):
    return launch_run(str(source), directory, overrides, **options)


def start_training_process(directory, *options):
    command = [sys.executable, "-m", "spades_app", "train", TINY, "--out", str(directory), *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def list_saves(directory):
    return sorted((directory / "saves").glob("*.safetensors"))


def get_saved_hand_count(directory):
    return max((int(path.stem.split("-")[1]) for path in list_saves(directory)), default=0)


def wait_for_hands(directory, hand_count, process):
    deadline = time.monotonic() + 400  # The first run compiles.
    while get_saved_hand_count(directory) < hand_count:
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.005)


def read_weights(path):
    state = load_checkpoint(path)[0].state_dict()
    return {name: weight.numpy().tobytes() for name, weight in state.items()}


def read_metrics(directory):
    return list(map(json.loads, (directory / "metrics.jsonl").read_text().splitlines()))


def run_example(name, *arguments):
    """Run a script of examples/ in this process, which has imported torch already."""
    path = str(ROOT / "examples" / f"{name}.py")
    with mock.patch.object(sys, "argv", [path, *map(str, arguments)]):
        runpy.run_path(path, run_name="__main__")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
