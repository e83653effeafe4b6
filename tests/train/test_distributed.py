"""Several workers: their messages, their errors, their restarts and their number."""

import math
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from threading import Event
from types import SimpleNamespace

import psutil
import pytest
import torch
import torch.distributed as dist

from spades_agents.evaluation import play_match
from spades_agents.run_layout import list_checkpoints
from spades_env.errors import SpadesError
from spades_train.config_file import load_config
from spades_train.distributed import launcher, process_group
from spades_train.distributed.process_group import ProcessGroup, WorkerLostError
from spades_train.run.directory import RunDirectory
from spades_train.run.loop import open_trainer
from spades_train.run.resume import resolve_run
from tests.train.helpers import (
    TINY,
    get_saved_hand_count,
    read_weights,
    run_training,
)

TIMEOUT_SECONDS = 400  # The first run compiles.
LOOPBACK = socket.if_indextoname(1)
OVERRIDES = {
    "workers": 2,
    "keep_checkpoints": 100,
    "rules.hand_size": 13,
    "rules.target": 500,
    "budget.hands": 3072,
    "imitation.hands": 0,
    "algorithm.batch_hands": 128,
    "algorithm.minibatch_count": 6,
    "algorithm.learning_rate": 0.01,
}
TRAIN_ARGUMENTS = [
    "train",
    TINY,
    "--out=run",
    *(f"--set={k}={v}" for k, v in OVERRIDES.items()),
]

# The command line, except that it executes the code in faults[rank, hands] once, before that save.
FAULT_SCRIPT = """
import os, pathlib, sys, time, torch
from spades_app.cli import main
from spades_env.errors import SpadesError
from spades_train.run import launch, loop
from spades_train.trainer import Trainer

FAULTS = {faults}

def reject_pickles(event, _):
    if event == "pickle.find_class" and "torch/distributed" in sys._getframe(1).f_code.co_filename:
        raise AssertionError("torch.distributed unpickled a message")

def save(trainer, original_save=Trainer.gather_state):
    rank, hands = trainer.group.rank, trainer.progress.hand_count
    torch.save(trainer.learner.state_dict(), f"rank{{rank}}.pt")
    marker = pathlib.Path(f"fault-{{rank}}-{{hands}}")
    if (rank, hands) in FAULTS and not marker.exists():
        marker.touch()
        exec(FAULTS[rank, hands])
    return original_save(trainer)

def run_worker_rank(*arguments):  # A local worker imports this module to unpickle it.
    return loop.run_worker_rank(*arguments)

if __name__ == "__main__":
    import faulty
    launch.run_worker_rank = faulty.run_worker_rank
    main()
else:
    sys.addaudithook(reject_pickles)
    Trainer.gather_state = save
"""


def write_fault_script(directory, faults):
    (directory / "faulty.py").write_text(FAULT_SCRIPT.format(faults=faults))


@pytest.fixture(scope="module")
def baseline_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("baseline")
    run_training(directory, OVERRIDES)
    return directory


@pytest.mark.slow
def test_two_workers_learn(baseline_run):
    oldest, *_, newest = map(str, list_checkpoints(baseline_run))
    assert play_match(oldest, "random", games=100).win_rate < 0.5
    assert play_match(newest, "random", games=100).win_rate_ci[0] > 0.8


@pytest.mark.slow
def test_killed_local_worker_restarts_but_a_failing_one_does_not(baseline_run, tmp_path):
    kill, fail = "os.kill(os.getpid(), 9)", "raise SpadesError('only this rank fails')"
    write_fault_script(tmp_path, {(1, 512): kill, (1, 768): fail})
    command = [sys.executable, "faulty.py", *TRAIN_ARGUMENTS]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert result.stderr.count("Restarting from the last save") == 1
    assert "rank 1 was killed by signal 9" in result.stderr
    assert result.stderr.endswith("spades: rank 1: only this rank fails\n")
    assert result.returncode == 1
    assert read_weights(tmp_path / "run") == read_weights(list_checkpoints(baseline_run)[1])


@pytest.mark.extended
def test_each_torchrun_node_can_be_relaunched(baseline_run, tmp_path):
    # Only torchrun is killed. Its worker must notice, and release its rank and the lock.
    kill = f"os.kill(os.getppid(), 9); time.sleep({TIMEOUT_SECONDS}); os._exit(1)"
    record = "marker.write_text(os.environ['TORCHELASTIC_RESTART_COUNT'])"
    faults = {(1, 512): kill, (0, 768): record, (1, 768): record, (0, 1024): kill}
    write_fault_script(tmp_path, faults)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

    def launch_node(node_rank):
        command = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2"]
        command += ["--nproc-per-node=1", "--max-restarts=3", "--rdzv-backend=static"]
        command += ["--master-addr=127.0.0.1", f"--master-port={port}", f"--node-rank={node_rank}"]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK}
        node = subprocess.Popen(
            [*command, "faulty.py", *TRAIN_ARGUMENTS], cwd=tmp_path, env=environment
        )
        stack.callback(node.wait)
        stack.callback(node.kill)
        return node

    with ExitStack() as stack:
        node_0, node_1 = launch_node(0), launch_node(1)
        assert node_1.wait(TIMEOUT_SECONDS) == -9
        node_1 = launch_node(1)
        assert node_0.wait(TIMEOUT_SECONDS) == -9
        assert node_1.wait(TIMEOUT_SECONDS) == 1  # torchrun's store was on node 0.
        assert get_saved_hand_count(tmp_path / "run") == 768
        restart_counts = [(tmp_path / f"fault-{rank}-768").read_text() for rank in range(2)]
        assert restart_counts == ["1", "0"]
        nodes = launch_node(0), launch_node(1)
        assert [node.wait(TIMEOUT_SECONDS) for node in nodes] == [0, 0]
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert read_weights(tmp_path / "run") == read_weights(baseline_run)


@pytest.fixture
def launch_agent(monkeypatch):
    """Return a function that stands in for a new torchrun, with this process as its only worker."""
    stores = []

    def launch():
        stores.append(dist.TCPStore("127.0.0.1", 0, is_master=True))
        variables = {"RANK": 0, "LOCAL_RANK": 0, "WORLD_SIZE": 1, "LOCAL_WORLD_SIZE": 1}
        variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": stores[-1].port}
        variables |= {"TORCHELASTIC_RUN_ID": "none", "TORCHELASTIC_USE_AGENT_STORE": True}
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    monkeypatch.setattr(launcher, "_exit_with_parent", lambda parent_pid: None)
    return launch


def test_torchrun_resumes_only_the_same_unfinished_run(launch_agent, tmp_path):
    overrides = {"budget.hands": 64}
    launch_agent()
    assert run_training(tmp_path, overrides, stop_after_seconds=0).hand_count == 32

    launch_agent()
    for _ in range(2):  # A restart must not turn the refusal into a resume.
        with pytest.raises(SpadesError, match="already holds a run"):
            run_training(tmp_path, overrides | {"algorithm.learning_rate": 0.01})

    launch_agent()
    for _ in range(2):  # A restart just after the last save must succeed.
        assert run_training(tmp_path, overrides, stop_after_seconds=0).is_finished

    launch_agent()
    with pytest.raises(SpadesError, match="already holds a finished run"):
        run_training(tmp_path, overrides)
    assert get_saved_hand_count(tmp_path) == 64


def test_unknown_interface_is_named_without_restart(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "missing0")
    with pytest.raises(SpadesError, match="cannot use GLOO_SOCKET_IFNAME=missing0"):
        run_training(tmp_path, {"workers": 2})
    assert "Restarting" not in caplog.text


def test_local_group_stays_on_loopback_and_restores_the_environment(monkeypatch):
    def list_listeners():
        connections = psutil.Process().net_connections()
        return {connection.laddr for connection in connections if connection.status == "LISTEN"}

    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        monkeypatch.delenv(name, raising=False)
    environment, listeners = dict(os.environ), list_listeners()
    config = load_config(TINY, {"workers": 2})
    with launcher.launch_local_group(config, ProcessGroup.barrier) as group:
        assert {address.ip for address in list_listeners() - listeners} == {"127.0.0.1"}
        assert os.environ["NCCL_SOCKET_IFNAME"] == f"={LOOPBACK}"
        group.barrier()
    assert os.environ == environment
    assert list_listeners() == listeners


@pytest.fixture
def run_ranks(monkeypatch):
    """Return a function that runs one function per rank, in threads that always share one store."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", LOOPBACK)
    store = dist.HashStore()

    def run_functions(*functions, timeout_seconds=TIMEOUT_SECONDS):
        def run_rank(rank):
            group = ProcessGroup(rank, len(functions), store=store, timeout_seconds=timeout_seconds)
            with group.connect():
                return functions[rank](group)

        with ThreadPoolExecutor(len(functions)) as pool:
            ranks = [rank for rank, function in enumerate(functions) if function]
            futures = [pool.submit(run_rank, rank) for rank in ranks]
            return [future.exception() or future.result() for future in futures]

    return run_functions


def test_collectives_deliver_the_values_of_each_rank(run_ranks):
    def exchange(group):
        rank = group.rank
        gradients = [torch.full((2, 3), float(rank)), torch.tensor(3.0 * rank)]
        group.all_reduce_mean(gradients)
        assert [gradient.tolist() for gradient in gradients] == [[[1] * 3] * 2, 3]
        assert group.all_gather_json("x" * rank) == ["", "x", "xx"]
        assert math.isnan(group.broadcast_json(rank or math.nan))
        gathered = group.all_gather_tensors({"range": torch.arange(rank)})
        assert [tensors["range"].tolist() for tensors in gathered] == [[], [0], [0, 1]]
        assert group.broadcast_tensors({"rank": torch.tensor(rank)}) == {"rank": 0}

    for _ in range(2):  # The second attempt finds the keys of the first in the store.
        assert run_ranks(exchange, exchange, exchange) == [None] * 3


def test_all_ranks_rescale_schedule_of_extended_run(run_ranks, tmp_path):
    run_training(tmp_path, {"budget.hands": 64})  # Self-play starts after 32 hands.
    spec = resolve_run(TINY, {"budget.hands": 128}, RunDirectory(tmp_path), resume=True)

    def get_self_play_start(group):
        with open_trainer(group, None if group.rank else spec) as trainer:
            group.barrier()
            return trainer.progress.self_play_start

    assert run_ranks(get_self_play_start, get_self_play_start) == [32 / 128] * 2


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ({"games.opponents.py:tests.train.probe_agents:ProbeAgent": 1}, "ProbeAgent"),
        ({"network.factory": "tests.agents.neural.factories:AwkwardMlp"}, "AwkwardMlp"),
    ],
)
def test_rank_runs_no_code_that_only_rank_0_names(run_ranks, tmp_path, overrides, name):
    spec = resolve_run(TINY, overrides, RunDirectory(tmp_path), resume=False)

    def open_rank(requested, group):
        with open_trainer(group, None if group.rank else spec, requested):
            group.barrier()

    assert run_ranks(*[partial(open_rank, spec.config)] * 2) == [None, None]
    for error in run_ranks(*[partial(open_rank, load_config(TINY))] * 2):
        assert f"{name}', which this rank's config lacks" in str(error)


def test_oversized_message_is_rejected(run_ranks):
    text = "x" * process_group.MAX_JSON_BYTES
    for error in run_ranks(ProcessGroup.barrier, lambda group: group.all_gather_json(text)):
        assert type(error) is SpadesError
        assert "the message of rank 1 has 1048578 bytes" in str(error)


def test_message_of_the_wrong_format_is_rejected(run_ranks):
    for error in run_ranks(ProcessGroup.barrier, lambda group: group.all_gather_tensors({})):
        assert type(error) is SpadesError
        assert "invalid message" in str(error)


def test_exception_reaches_other_ranks_and_later_attempts(run_ranks):
    def fail(group):
        raise RuntimeError("out of memory")

    received, raised = run_ranks(ProcessGroup.barrier, fail)
    assert type(raised) is RuntimeError
    for error in (received, *run_ranks(ProcessGroup.barrier, ProcessGroup.barrier)):
        assert type(error) is SpadesError
        assert str(error).startswith("rank 1: Traceback")
        assert str(error).endswith("RuntimeError: out of memory")


def test_timeout_is_named_on_every_rank(run_ranks):
    timed_out = Event()

    def arrive_late(group):
        timed_out.wait(TIMEOUT_SECONDS)
        group.barrier()

    def arrive_early(group):
        try:
            group.barrier()
        finally:
            timed_out.set()

    for error in run_ranks(arrive_late, arrive_early, timeout_seconds=2):
        assert type(error) is WorkerLostError
        assert str(error).startswith("rank 1: all_gather failed (worker_timeout_seconds=2)")
        assert "Timed out" in str(error)


def test_rank_from_an_earlier_attempt_counts_as_missing(run_ranks, monkeypatch):
    assert run_ranks(ProcessGroup.barrier, ProcessGroup.barrier) == [None, None]
    monkeypatch.setattr(process_group, "MIN_RENDEZVOUS_TIMEOUT_SECONDS", 0)
    [error] = run_ranks(ProcessGroup.barrier, None, timeout_seconds=0.1)
    assert type(error) is WorkerLostError
    assert "ranks [1] did not join" in str(error)


def test_worker_count_honours_python_cpu_count(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)  # The effect of PYTHON_CPU_COUNT=1.
    assert launcher.choose_worker_count(load_config(TINY, {"workers": 0})) == 1


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": "max"}, 8),
        ("0::/", {"memory.max": 3 << 30}, 2),
        ("0::/", {"memory.max": 1 << 30}, 1),
        ("0::/job/step", {"job/memory.max": 6 << 30, "job/step/memory.max": "max"}, 4),
        ("4:memory:/docker/id\n1:cpu:/", {"memory/memory.limit_in_bytes": 3 << 30}, 2),
    ],
)
def test_worker_count_honours_cgroup_memory(membership, files, expected, tmp_path, monkeypatch):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(launcher, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(launcher, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 << 30))
    monkeypatch.setattr(launcher.loky, "cpu_count", lambda: 8)
    assert launcher.choose_worker_count(load_config(TINY, {"workers": 0})) == expected
