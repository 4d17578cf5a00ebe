"""Turns LLVM text into machine code in this process."""

from __future__ import annotations

import ctypes
import re
from functools import cache
from threading import RLock

import llvmlite
import llvmlite.binding as llvm

from ppl.maths.special import FROM_SCIPY

# LLVM's shared state is not safe to use from two threads at once.
LOCK = RLock()
# numpy's C samplers, which draw from a Generator's own stream, by the name of our primitive.
SAMPLERS = {
    "uniform": "random_standard_uniform",
    "normal": "random_standard_normal",
    "exponential": "random_standard_exponential",
    "gamma": "random_standard_gamma",
    "poisson": "random_poisson",
    "binomial": "random_binomial",
}


@cache
def host() -> tuple[str, str, str]:
    """What machine code depends on besides its text: LLVM's version, the CPU and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvmlite.__version__, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine(level: int) -> llvm.TargetMachine:
    _, cpu, features = host()
    return llvm.Target.from_default_triple().create_target_machine(cpu, features, level, jit=True)


def assemble(text: str, *, optimise: bool, effort: int = 1) -> bytes:
    """An object file. Tidy text skips the optimiser, which would take most of the time.

    With an `effort` of 0, instructions and registers are also chosen in haste.
    """
    with LOCK:
        machine = _machine(2 if optimise else effort)
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if optimise:
            options = llvm.create_pipeline_tuning_options(2)
            # Vectors here are short, and wider steps would leave most of each to the remainder.
            options.loop_vectorization, options.loop_interleaving = True, False
            options.loop_unrolling = False
            passes = llvm.create_pass_builder(machine, options)
            passes.getModulePassManager().run(module, passes)
        return machine.emit_object(module)


def define(name: str, value: int) -> None:
    """Give a symbol its value, for code that is loaded later."""
    llvm.add_symbol(name, value)


@cache
def _engine() -> llvm.ExecutionEngine:
    """Code lives as long as this does, and callers keep only addresses."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(0))


def load(code: bytes, names: list[str]) -> list[int]:
    """The addresses of an object file's functions."""
    with LOCK:
        for name in set(re.findall(rb"ppl_import_(\w+)", code)):
            llvm.add_symbol(f"ppl_import_{name.decode()}", _address_of(name.decode()))
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return [engine.get_function_address(name) for name in names]


@cache
def _address_of(name: str) -> int:
    if name in FROM_SCIPY:
        return _scipy_address(name)
    from numpy.random import _generator

    function = getattr(ctypes.CDLL(_generator.__file__), SAMPLERS[name])
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _scipy_address(name: str) -> int:
    """The version for doubles. It takes one more argument, a flag that may be 0."""
    from scipy.special import cython_special

    versions = [
        capsule_contents(capsule)
        for key, capsule in cython_special.__pyx_capi__.items()
        if re.fullmatch(rf"(__pyx_fuse_[\d_]+)?{name}", key)
    ]
    return next(at for kind, at in versions if re.match(rb"double \((double, )+int ", kind))


def capsule_contents(capsule: object) -> tuple[bytes, int]:
    """The signature and the address of a C function that Cython exports."""
    label_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    label = label_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return label, pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, label)
