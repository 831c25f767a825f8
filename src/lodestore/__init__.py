"""Lodestore: a memory-access optimizer for LLVM IR."""

from lodestore.catalog import load_passes
from lodestore.engine import Context, InternalError, Pass, PassError, Remark, Report, function_pass, module_pass
from lodestore.files import load, parse
from lodestore.ir import InputError, InvalidIRError, LodestoreError, Module, UsageError, verify
from lodestore.pipeline import extend_pipelines, optimize

__version__ = "0.1.0"
__all__ = [
    "Context",
    "InputError",
    "InternalError",
    "InvalidIRError",
    "LodestoreError",
    "Module",
    "Pass",
    "PassError",
    "Remark",
    "Report",
    "UsageError",
    "extend_pipelines",
    "function_pass",
    "load",
    "load_passes",
    "module_pass",
    "optimize",
    "parse",
    "verify",
]
