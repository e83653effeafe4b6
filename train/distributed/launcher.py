"""Forms the process group: spawns local workers, or joins those that torchrun started.

Local workers do not use torch's elastic launcher. Its agent is one more process that imports
torch, and its store listens on all interfaces.
"""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import loky
import psutil
import torch.distributed as dist
from loky.backend.process import LokyProcess

from spades_env.errors import SpadesError
from spades_train.config import Config
from spades_train.distributed.device import count_gpus
from spades_train.distributed.process_group import (
    ProcessGroup,
    WorkerLostError,
    override_environment,
)

MEMORY_PER_WORKER = 1536 << 20  # Twice a worker's usage, so that the machine stays responsive.
MEMORY_PER_HAND = 384 << 10  # The same for a batch as large as that of a run saved on a GPU.
CGROUP_ROOT, CGROUP_MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

type RankFunction = Callable[[ProcessGroup], object]


def choose_worker_count(config: Config) -> int:
    """Return `config.workers`. If it is 0, one per GPU, or per CPU as far as memory allows.

    Raises:
        SpadesError: If the machine has fewer GPUs than the workers need.
    """
    gpu_count = count_gpus(config, config.workers)
    memory = max(MEMORY_PER_HAND * config.algorithm.batch_hands, MEMORY_PER_WORKER)
    memory_bound = max(_get_memory_limit() // memory, 1)
    return config.workers or gpu_count or min(loky.cpu_count(), memory_bound)


@contextmanager
def launch_local_group(config: Config, run_rank: RankFunction) -> Iterator[ProcessGroup]:
    """Make this process rank 0 of a group on this machine, and kill the other ranks on exit.

    Args:
        config: Supplies `workers`, `device` and `worker_timeout_seconds`.
        run_rank: A module-level function that each other rank calls in a new process.

    Raises:
        WorkerLostError: If a worker is killed or times out.
        SpadesError: If a worker cannot start, or raises an exception.
    """
    world_size, timeout_seconds = choose_worker_count(config), config.worker_timeout_seconds
    if world_size == 1:
        yield ProcessGroup()
        return
    # Gloo and NCCL would otherwise listen on an address that the network can reach.
    loopback = _find_loopback_interface()
    defaults = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": f"={loopback}"}
    variables = {name: os.environ.get(name) or value for name, value in defaults.items()}
    with override_environment(variables), ExitStack() as stack:
        store_path = str(Path(stack.enter_context(tempfile.TemporaryDirectory()), "store"))
        processes = []
        for rank in range(1, world_size):
            # Unlike multiprocessing's, this process does not run the caller's script again.
            process = LokyProcess(
                target=_run_child,
                args=(run_rank, os.getpid(), rank, world_size, store_path, timeout_seconds),
                name=f"rank {rank}",
                daemon=True,
            )
            process.start()
            stack.callback(process.join)
            stack.callback(_kill_process, process)  # Rank 0 has saved all the state that is needed.
            processes.append(process)
        group = _create_local_group(0, world_size, store_path, timeout_seconds)
        try:
            with group.connect(lambda: _require_running(processes)):
                yield group
        except WorkerLostError as error:
            # A process closes its sockets just before its exit status becomes available.
            exited = wait([process.sentinel for process in processes], timeout=1)
            for process in processes:
                if process.sentinel in exited:
                    process.join()
                    if process.exitcode:
                        raise WorkerLostError(_describe_exit(process)) from error
            raise


@contextmanager
def join_torchrun_group(config: Config) -> Iterator[ProcessGroup]:
    """Join the group that torchrun's environment variables describe.

    Args:
        config: Supplies `worker_timeout_seconds`.

    Raises:
        WorkerLostError: If torchrun's store is unreachable, or a worker dies or times out.
        SpadesError: If any rank has raised an exception since node 0 was launched.
    """
    _exit_with_parent(os.getppid())
    timeout_seconds = config.worker_timeout_seconds
    try:
        rendezvous = dist.rendezvous("env://", timeout=timedelta(seconds=timeout_seconds))
        store, rank, world_size = next(rendezvous)
    except dist.DistError as error:
        cause = str(error).partition("\n")[0]
        raise WorkerLostError(f"cannot connect to torchrun's store: {cause}") from error
    group = ProcessGroup(
        rank,
        world_size,
        int(os.environ["LOCAL_RANK"]),
        int(os.environ["LOCAL_WORLD_SIZE"]),
        dist.PrefixStore("spades", store),
        timeout_seconds,
    )
    with group.connect():
        yield group


def _find_loopback_interface() -> str:
    for name, addresses in psutil.net_if_addrs().items():
        if any(entry.address == "127.0.0.1" for entry in addresses):
            return name
    raise SpadesError("no network interface has the address 127.0.0.1: set workers=1")


def _create_local_group(
    rank: int, world_size: int, store_path: str, timeout_seconds: float
) -> ProcessGroup:
    store = dist.FileStore(store_path)
    return ProcessGroup(rank, world_size, rank, world_size, store, timeout_seconds)


def _run_child(
    run_rank: RankFunction,
    parent_pid: int,
    rank: int,
    world_size: int,
    store_path: str,
    timeout_seconds: float,
) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # Rank 0 needs this rank in order to save.
    _exit_with_parent(parent_pid)
    group = _create_local_group(rank, world_size, store_path, timeout_seconds)
    with suppress(Exception), group.connect():  # `connect` passes the error to rank 0.
        run_rank(group)


def _kill_process(process: BaseProcess) -> None:
    """A `LokyProcess` has no working `kill`."""
    if process.is_alive():
        psutil.Process(process.pid).kill()


def _exit_with_parent(parent_pid: int) -> None:
    """Exit when the launcher is killed. An orphan would keep its rank and the directory's lock."""

    def watch_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()


def _require_running(processes: Sequence[BaseProcess]) -> None:
    """Raise if a worker has failed before the rendezvous. Only a killed one is worth a restart."""
    for process in processes:
        if exit_code := process.exitcode:
            error_type = WorkerLostError if exit_code < 0 else SpadesError
            raise error_type(f"{_describe_exit(process)} during start-up")


def _describe_exit(process: BaseProcess) -> str:
    exit_code = process.exitcode or 0
    if exit_code < 0:
        return f"{process.name} was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"{process.name} exited with status {exit_code}"


def _get_memory_limit() -> int:
    """Return the least of physical memory and the limits of this cgroup and its ancestors."""
    limits = [psutil.virtual_memory().total]
    for line in CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers:  # cgroup v2
            mount, file_name = CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            mount, file_name = CGROUP_ROOT / controllers, "memory.limit_in_bytes"
        else:
            continue
        cgroup = Path(name.lstrip("/"))
        for directory in (cgroup, *cgroup.parents):
            with suppress(OSError, ValueError):  # The file is missing, or says "max".
                limits.append(int((mount / directory / file_name).read_text()))
    return min(limits)
