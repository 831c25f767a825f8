"""Textual LLVM IR, in every dialect from LLVM 7 to 23."""

from lodestore.ir.spelling import install
from lodestore.text.parser import parse
from lodestore.text.printer import TextPrinter, put_away

install(TextPrinter())

__all__ = ["decode", "encode", "parse", "put_away"]


def decode(data: bytes) -> str:
    """LLVM takes any bytes in comments and strings, so those that are not UTF-8 are carried through."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
