"""Reading modules from files, and writing results so that nothing is ever left half written."""

from __future__ import annotations

import os
import stat
from typing import Final

from lodestore import text
from lodestore.collector import PAUSED
from lodestore.ir import InputError, Module, UsageError

_BITCODE_MAGIC: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def parse(source: str | bytes | object, path: str = "<string>") -> Module:
    """Read IR from text, from bitcode, or from a module of `llvmlite.ir` or `llvmlite.binding`.

    Raises InputError, naming `path`, if it is malformed.
    """
    if isinstance(source, bytes):
        return parse_bytes(source, path)
    if not isinstance(source, str) and not _is_llvmlite_module(source):
        hint = "; lodestore.load reads a file" if isinstance(source, os.PathLike) else ""
        raise UsageError(f"expected LLVM IR as text, bytes or an llvmlite module, not {type(source)}{hint}")
    with PAUSED:
        return text.parse(str(source), path)


def _is_llvmlite_module(source: object) -> bool:
    classes = {f"{each.__module__}.{each.__name__}" for each in type(source).__mro__}
    return not classes.isdisjoint(["llvmlite.ir.module.Module", "llvmlite.binding.module.ModuleRef"])


def parse_bytes(data: bytes, path: str) -> Module:
    """Read textual IR or bitcode."""
    if data.startswith(_BITCODE_MAGIC):
        from lodestore.backend import disassemble

        data = disassemble(data, path)
    return parse(text.decode(data), path)


def load(path: str | os.PathLike[str]) -> Module:
    """Read a `.ll` or `.bc` file. Raises InputError if it is missing or malformed."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise InputError(error.strerror or str(error), os.fspath(path)) from None
    return parse_bytes(data, os.fspath(path))


def write_whole(path: str, data: bytes) -> None:
    """Replace the file in one step. A device or a pipe cannot be replaced, so it is written directly."""
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and not stat.S_ISREG(mode):
        with open(path, "wb") as file:
            file.write(data)
        return
    path = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(path), f".lodestore-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)
