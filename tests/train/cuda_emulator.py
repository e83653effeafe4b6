"""Runs the CUDA compiler's output on the CPU, as a grid of one thread.

The compiler's LLVM IR is captured on its way to NVIDIA's back end, and given to llvmlite. That
finds what the front end miscompiles, and checks the layout of the launch arguments.
"""

import ctypes
import re
from functools import cache
from unittest import mock

import llvmlite.binding as llvm
from numba_cuda_mlir import mlir_optimization
from numba_cuda_mlir.lowering_utilities.llvm_utils import translate_to_llvmir_text

from spades_env.jit.cuda_compiler import compile_ptx
from spades_env.jit.cuda_driver import flatten_arguments

CAPABILITY = (9, 0)
POWER_FUNCTIONS = {"__nv_powi": "__powidf2", "__nv_powif": "__powisf2"}


@cache
def compile_kernel(kernel):
    """Return the PTX, and the LLVM IR from which it was generated."""
    modules, generate_ptx = [], mlir_optimization._call_llvm70_capi

    def capture_module(module, *args, **kwargs):
        gpu_module = mlir_optimization._get_single_gpu_module(module)
        modules.append(translate_to_llvmir_text(gpu_module.operation))
        return generate_ptx(module, *args, **kwargs)

    with mock.patch.object(mlir_optimization, "_call_llvm70_capi", capture_module):
        return compile_ptx(kernel, CAPABILITY), modules[-1]


def emulate_launch(kernel, arguments):
    engine, symbol = _load_kernel(kernel)
    ctypes.CFUNCTYPE(None)(engine.get_function_address(symbol))(
        *flatten_arguments(kernel, arguments)
    )


@cache
def _load_kernel(kernel):
    ptx, source = compile_kernel(kernel)
    symbol = re.search(r"\.entry (\S+?)\(", ptx)[1]
    for name, host_name in POWER_FUNCTIONS.items():
        function = getattr(ctypes.CDLL("libgcc_s.so.1"), host_name)
        llvm.add_symbol(name.removeprefix("__nv_"), ctypes.cast(function, ctypes.c_void_p).value)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    module = llvm.parse_assembly(_retarget_module(source, symbol))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine, symbol


def _retarget_module(source, symbol):
    """Keep the globals and the kernel, into which every callee has been inlined."""
    signature, body = re.search(rf"(define .*{symbol}.*\n)((?:.*\n)*?}}\n)", source).groups()
    # Thread and block indices are 0, and their counts, whose names start with "n", are 1.
    special_register = r"call [^@\n]*@llvm.nvvm.read.ptx.sreg.(n?)\w+\.x\(\).*"
    body = re.sub(special_register, lambda match: f"add i32 0, {len(match[1])}", body)
    # As NVIDIA's back end does, allocate once. Inside a loop the stack would overflow.
    body = re.sub(r"(?m)^(\d+):", r"v\1:", body)
    allocation = r".* = alloca .*\n"
    body = "".join(re.findall(allocation, body)) + re.sub(allocation, "", body)
    entry_label = f"v{signature.count('%')}:\n"
    function = re.sub(r"%(\d+)", r"%v\1", signature + entry_label + body)
    header = re.findall(r"(?m)^(?:@|declare (?!.*nvvm)).*\n", source)
    module = re.sub(r" addrspace\(\d\)|ptx_kernel |__nv_| #\d+", "", "".join(header) + function)
    return module.replace("addrspacecast", "bitcast")
