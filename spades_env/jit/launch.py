"""Runs kernels on torch tensors. An array of records is a uint8 tensor with a row for each."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spades_env.errors import SpadesError
from spades_env.jit.kernel import Kernel, ParameterType, get_parameter_types

_TORCH_DTYPES = {
    np.dtype(name): getattr(torch, name)
    for name in ("bool", "int8", "int32", "int64", "float32", "float64")
}


def launch_kernel(kernel: Kernel, *arguments: Any) -> None:
    """Run `kernel` on the device of its tensors: at once on the CPU, in stream order on CUDA.

    Raises:
        TypeError: If a tensor does not match its parameter. CUDA would read it as other memory.
    """
    device, parameters = arguments[0].device, get_parameter_types(kernel)
    for index, (argument, parameter) in enumerate(zip(arguments, parameters, strict=True)):
        if parameter.ndim and not (argument.device == device and _has_type(argument, parameter)):
            raise TypeError(
                f"argument {index} of {kernel.__name__} is not a contiguous tensor on {device} "
                f"with {parameter.ndim} axes of {parameter.dtype.name}"
            )
    if not len(arguments[0]):
        return
    if device.type == "cuda":
        from spades_env.jit.cuda_driver import launch_on_cuda

        launch_on_cuda(kernel, arguments)
    else:
        _launch_on_cpu(kernel, arguments)


def find_cuda_problem() -> str | None:
    """Return why kernels cannot run on CUDA here, or None if they can."""
    if not torch.cuda.is_available():
        return "torch finds no CUDA device"
    if not find_spec("numba_cuda_mlir"):
        return "numba-cuda-mlir is not installed: install spades-toolkit with its cuda extra"
    return None


def require_cuda() -> None:
    """Raise a `SpadesError` with the cause if kernels cannot run on CUDA here."""
    if problem := find_cuda_problem():
        raise SpadesError(f'device = "cuda", but {problem}')


def from_records(records: np.ndarray, device: torch.device) -> Tensor:
    """Return contiguous 1-D `records` as a tensor. On the CPU the two share memory."""
    return torch.from_numpy(records[:, None].view(np.uint8)).to(device)


def to_records(tensor: Tensor, dtype: np.dtype) -> np.ndarray:
    """The inverse of `from_records`."""
    return tensor.cpu().numpy().reshape(-1).view(dtype)


def view_field(records: Tensor, dtype: np.dtype, path: str) -> Tensor:
    """Return a writable view of a scalar or 1-D field, such as "table.scores", of every record."""
    start = 0
    for name in path.split("."):
        dtype, start = dtype[name], start + dtype.fields[name][1]  # type: ignore[index]
    field = records[:, start : start + dtype.itemsize].view(_TORCH_DTYPES[dtype.base])
    return field if dtype.shape else field[:, 0]


def _launch_on_cpu(kernel: Kernel, arguments: Sequence[Any]) -> None:
    kernel(*[_to_numpy(*pair) for pair in zip(arguments, get_parameter_types(kernel), strict=True)])


def _has_type(tensor: Tensor, parameter: ParameterType) -> bool:
    dtype, ndim = parameter
    if dtype.names:
        matches = tensor.dtype == torch.uint8 and tensor.shape[ndim:] == (dtype.itemsize,)
    else:
        matches = tensor.dtype == _TORCH_DTYPES[dtype] and tensor.ndim == ndim
    return matches and tensor.is_contiguous()


def _to_numpy(argument: Any, parameter: ParameterType) -> Any:
    if not parameter.ndim:
        return parameter.dtype.type(argument)
    return to_records(argument, parameter.dtype) if parameter.dtype.names else argument.numpy()
