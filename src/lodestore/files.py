"""Reading modules from files, and writing results so that nothing is ever left half written."""

from __future__ import annotations

import os
import stat
from typing import BinaryIO, Final

from lodestore import text
from lodestore.collector import PAUSED
from lodestore.ir import InputError, Module, UsageError

SIZE_LIMIT: Final = 1 << 30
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


def parse_bytes(data: bytes, path: str, lazily: bool = False) -> Module:
    """Read textual IR or bitcode. `lazily` leaves each body, and any error in it, until a pass asks for it."""
    if data.startswith(_BITCODE_MAGIC):
        from lodestore.backend import disassemble

        data = disassemble(data, path)
    source = text.decode(data)
    del data  # a large file is not worth holding twice
    with PAUSED:
        return text.parse(source, path, lazily)


def load(path: str | os.PathLike[str]) -> Module:
    """Read a `.ll` or `.bc` file. Raises InputError if it is missing or malformed."""
    return parse_bytes(read_whole(os.fspath(path)), os.fspath(path))


def read_whole(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return read_stream(file, path)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None


def read_stream(file: BinaryIO, path: str) -> bytes:
    """Everything in `file`, unless that is past the limit. A pipe tells no size, and may never end."""
    size = os.fstat(file.fileno()).st_size
    chunks: list[bytes] = []
    total = 0
    while max(size, total) <= SIZE_LIMIT:
        chunk = file.read(max(size - total, 1 << 20))
        if not chunk:
            return b"".join(chunks)
        chunks.append(chunk)
        total += len(chunk)
    raise InputError(f"the input is larger than the limit of {SIZE_LIMIT >> 20} MiB", path)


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
