"""Lodestore: a memory-access optimizer for LLVM IR."""

from lodestore.engine import Context, Remark, Report, function_pass, module_pass
from lodestore.files import load, parse
from lodestore.ir import InputError, InvalidIRError, LodestoreError, Module, UsageError, verify
from lodestore.pipeline import optimize

__version__ = "0.1.0"
__all__ = [
    "Context",
    "InputError",
    "InvalidIRError",
    "LodestoreError",
    "Module",
    "Remark",
    "Report",
    "UsageError",
    "function_pass",
    "load",
    "module_pass",
    "optimize",
    "parse",
    "verify",
]
