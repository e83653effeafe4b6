"""Collectives between workers, and the propagation of their errors.

Messages are raw tensors, JSON or safetensors, so decoding one never runs code. Gloo carries
everything except CUDA tensors, which go through NCCL.
"""

import json
import os
import secrets
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from hashlib import sha256
from typing import Any, Self, cast

import safetensors.torch
import torch
import torch.distributed as dist
from safetensors import SafetensorError
from torch import Tensor

from spades_env.errors import SpadesError

MAX_JSON_BYTES = 1 << 20
MAX_GATHER_BYTES = 64 << 20
MAX_BROADCAST_BYTES = 8 << 30
MAX_ERROR_LENGTH = 8000
MIN_RENDEZVOUS_TIMEOUT_SECONDS = 600  # Covers imports and a relaunch. Equal to torchrun's own.
POLL_SECONDS = 0.02
_FATAL_ERROR_KEY = "fatal_error"


class WorkerLostError(SpadesError):
    """Communication with another worker failed or timed out. A restart may succeed."""


class ProcessGroup:
    """One worker's membership of the group. The defaults describe a group of one.

    Every rank must call the same collectives in the same order, inside `connect`. They raise
    `WorkerLostError` if communication fails, and `SpadesError` for an oversized or invalid message.

    Args:
        rank: Index of this worker among all workers.
        world_size: Number of workers.
        local_rank: Index of this worker on its machine.
        local_world_size: Number of workers on its machine.
        store: Shared by all ranks. It may hold the keys of earlier attempts of the same job. Only
            `connect` needs it, which a group of one can omit.
        timeout_seconds: Limit on each collective.
    """

    def __init__(
        self,
        rank: int = 0,
        world_size: int = 1,
        local_rank: int = 0,
        local_world_size: int = 1,
        store: dist.Store | None = None,
        timeout_seconds: float = 300,
    ) -> None:
        self.rank, self.world_size = rank, world_size
        self.local_rank, self.local_world_size = local_rank, local_world_size
        self.store = self._attempt_store = cast(dist.Store, store)
        self._timeout = timedelta(seconds=timeout_seconds)
        self._cleanup, self._has_nccl = ExitStack(), False

    @contextmanager
    def connect(self, check_workers: Callable[[], None] = lambda: None) -> Iterator[Self]:
        """Wait for all ranks, and keep the connections open within the block.

        Any exception in the block but `WorkerLostError` is fatal: the other ranks, and later
        attempts on the same store, raise it as a `SpadesError` that names this rank.

        Args:
            check_workers: Called repeatedly while ranks are missing. Raises to stop waiting.
        """
        with self._cleanup, self._propagate_errors():
            _validate_gloo_interfaces(self.world_size)
            with self._translate_errors("rendezvous"):
                attempt_id = self._rendezvous(check_workers)
                self._attempt_store = dist.PrefixStore(attempt_id, self.store)
                if self.world_size > 1:
                    # torch's type stubs omit the collectives of this class.
                    self._gloo: Any = dist.ProcessGroupGloo(
                        self._attempt_store, self.rank, self.world_size, self._timeout
                    )
                    self._cleanup.callback(delattr, self, "_gloo")  # Closes its sockets.
            yield self

    def barrier(self) -> None:
        """Return once every rank has called this."""
        self.all_gather_json(None)

    def all_reduce_mean(self, tensors: Sequence[Tensor]) -> None:
        """Replace each of `tensors`, which share a device, by its mean over the ranks."""
        if self.world_size == 1:
            return
        buffer = torch.cat([tensor.flatten() for tensor in tensors])
        if buffer.is_cuda and not self._has_nccl:
            self._init_nccl(buffer.device)
        with self._translate_errors("all_reduce"):
            if buffer.is_cuda:
                dist.all_reduce(buffer, async_op=True).wait()
            else:
                self._gloo.allreduce([buffer]).wait()
        parts = buffer.div_(self.world_size).split([tensor.numel() for tensor in tensors])
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.copy_(part.view_as(tensor))

    def all_gather_json(self, value: Any) -> list[Any]:
        """Return every rank's `value`, in rank order, after a round trip through JSON."""
        messages = self._all_gather_bytes(_encode_json(value), MAX_JSON_BYTES)
        return [_decode(json.loads, message) for message in messages]

    def all_gather_tensors(self, tensors: dict[str, Tensor]) -> list[dict[str, Tensor]]:
        """Return a CPU copy of every rank's `tensors`, in rank order."""
        messages = self._all_gather_bytes(safetensors.torch.save(tensors), MAX_GATHER_BYTES)
        return [_decode(_load_tensors, message) for message in messages]

    def broadcast_json(self, value: Any = None) -> Any:
        """Return rank 0's `value`, after a round trip through JSON."""
        return _decode(json.loads, self._broadcast_bytes(_encode_json(value), MAX_JSON_BYTES))

    def broadcast_tensors(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return a CPU copy of rank 0's `tensors`."""
        message = self._broadcast_bytes(safetensors.torch.save(tensors), MAX_BROADCAST_BYTES)
        return _decode(_load_tensors, message)

    def _all_gather_bytes(self, message: bytes, max_bytes: int) -> list[bytes]:
        if self.world_size == 1:
            return [message]
        sizes = self._exchange_sizes(len(message), max_bytes)
        buffers = self._all_gather(_to_buffer(message, max(sizes)))
        return [row[:size].numpy().tobytes() for row, size in zip(buffers, sizes, strict=True)]

    def _broadcast_bytes(self, message: bytes, max_bytes: int) -> bytes:
        if self.world_size == 1:
            return message
        size = self._exchange_sizes(len(message), max_bytes)[0]
        buffer = _to_buffer(message if self.rank == 0 else b"", size)
        with self._translate_errors("broadcast"):
            self._gloo.broadcast([buffer]).wait()
        return buffer.numpy().tobytes()

    def _exchange_sizes(self, own_size: int, max_bytes: int) -> list[int]:
        """Return the size of each rank's message, validated before any buffer is allocated."""
        sizes = [int(size) for size in self._all_gather(torch.tensor([own_size]))]
        for rank, size in enumerate(sizes):
            if not 0 < size <= max_bytes:
                raise SpadesError(
                    f"the message of rank {rank} has {size} bytes, and the limit is {max_bytes}"
                )
        return sizes

    def _all_gather(self, tensor: Tensor) -> list[Tensor]:
        outputs = [torch.empty_like(tensor) for _ in range(self.world_size)]
        with self._translate_errors("all_gather"):
            self._gloo.allgather([outputs], [tensor]).wait()
        return outputs

    def _rendezvous(self, check_workers: Callable[[], None]) -> str:
        """Wait for a live process of every rank, and return an identifier of this attempt.

        The store outlives restarts, so each attempt needs its own key prefix. torchrun's restart
        count cannot serve, because each node has its own. Instead each process publishes a nonce
        and the digest of all the nonces that it has read. A process that died before another
        started cannot have published a digest that covers the newer nonce.
        """
        keys = [f"rendezvous/{rank}" for rank in range(self.world_size)]
        for key in keys:
            self.store.compare_set(key, "", ":")  # Reading a missing key would block.
        nonce, digest = secrets.token_hex(8), ""
        self.store.set(keys[self.rank], f"{nonce}:")
        timeout = max(self._timeout.total_seconds(), MIN_RENDEZVOUS_TIMEOUT_SECONDS)
        deadline = time.monotonic() + timeout
        while True:
            self._raise_fatal_error()
            entries = [entry.partition(b":") for entry in self.store.multi_get(keys)]
            latest = sha256(b":".join(entry[0] for entry in entries)).hexdigest()[:16]
            if latest != digest:
                digest = latest
                self.store.set(keys[self.rank], f"{nonce}:{digest}")
                continue
            missing = [rank for rank, entry in enumerate(entries) if entry[2] != digest.encode()]
            if not missing:
                return digest
            check_workers()
            if time.monotonic() > deadline:
                raise WorkerLostError(
                    f"rank {self.rank}: ranks {missing} did not join within {timeout:g} seconds"
                )
            time.sleep(POLL_SECONDS)

    def _init_nccl(self, device: torch.device) -> None:
        self.barrier()  # With every rank alive, a failure below is a configuration error.
        store = dist.PrefixStore("nccl", self._attempt_store)
        # By default NCCL's watchdog aborts the process on a timeout. A blocking wait raises.
        self._cleanup.enter_context(override_environment({"TORCH_NCCL_BLOCKING_WAIT": "1"}))
        try:
            dist.init_process_group(
                "nccl", None, self._timeout, self.world_size, self.rank, store, device_id=device
            )
        except RuntimeError as error:
            raise SpadesError(f"cannot initialize NCCL on {device}: {error}") from error
        self._has_nccl = True
        # Unlike destroy_process_group, this does not wait for ranks that may be dead.
        self._cleanup.callback(dist.distributed_c10d._abort_process_group)

    @contextmanager
    def _translate_errors(self, operation: str) -> Iterator[None]:
        """Convert the RuntimeError that torch raises for a failed `operation`."""
        try:
            yield
        except RuntimeError as error:
            message = (
                f"rank {self.rank}: {operation} failed "
                f"(worker_timeout_seconds={self._timeout.total_seconds():g}): "
                + str(error).partition("\n")[0]
            )
            if self._attempt_store is not self.store:
                # Report the first failure. Later ones only say that its rank has disconnected.
                message = _record_first_error(self._attempt_store, "first_failure", message)
            raise WorkerLostError(message) from error

    @contextmanager
    def _propagate_errors(self) -> Iterator[None]:
        """Publish this rank's fatal error, or raise the one that caused a lost connection."""
        try:
            yield
        except WorkerLostError:
            with suppress(RuntimeError):  # The store may be lost too.
                self._raise_fatal_error()
            raise
        except Exception as error:
            is_expected = isinstance(error, SpadesError | OSError)
            cause = str(error) if is_expected else traceback.format_exc().rstrip()
            message = f"rank {self.rank}: {cause[-MAX_ERROR_LENGTH:]}"
            _record_first_error(self.store, _FATAL_ERROR_KEY, message)
            raise

    def _raise_fatal_error(self) -> None:
        if self.store.check([_FATAL_ERROR_KEY]):
            raise SpadesError(self.store.get(_FATAL_ERROR_KEY).decode(errors="replace"))


@contextmanager
def override_environment(variables: dict[str, str]) -> Iterator[None]:
    """Set the environment `variables` within the block, and then restore the previous values."""
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(previous)


def _validate_gloo_interfaces(world_size: int) -> None:
    """Gloo raises the same RuntimeError for an unusable interface as for a lost connection."""
    names = os.environ.get("GLOO_SOCKET_IFNAME", "")
    for name in names.split(",") if names and world_size > 1 else ():
        try:
            dist.ProcessGroupGloo.create_device(interface=name)
        except (RuntimeError, ValueError) as error:
            raise SpadesError(f"cannot use GLOO_SOCKET_IFNAME={names}: {error}") from None


def _record_first_error(store: dist.Store, key: str, message: str) -> str:
    """Store `message` unless `key` holds one. Return the stored one, if the store is reachable."""
    with suppress(RuntimeError):
        encodable = message.encode(errors="replace").decode()  # A path may contain surrogates.
        return store.compare_set(key, "", encodable).decode(errors="replace")
    return message


def _encode_json(value: Any) -> bytes:
    """Unlike orjson, the standard library preserves NaN and infinity, which metrics can be."""
    return json.dumps(value, default=lambda scalar: scalar.item()).encode()


def _load_tensors(message: bytes) -> dict[str, Tensor]:
    return dict(sorted(safetensors.torch.load(message).items()))  # Its own order is random.


def _decode[T](parse: Callable[[bytes], T], message: bytes) -> T:
    try:
        return parse(message)
    except (ValueError, RecursionError, SafetensorError) as error:
        raise SpadesError(f"another worker sent an invalid message: {error}") from None


def _to_buffer(message: bytes, size: int) -> Tensor:
    """Copy `message` into a uint8 tensor, padded with zeros to `size`."""
    return torch.frombuffer(bytearray(message.ljust(size, b"\0")), dtype=torch.uint8)
