"""Textual LLVM IR, in every dialect from LLVM 7 to 23."""

from lodestore.ir.spelling import install
from lodestore.text.parser import parse
from lodestore.text.printer import TextPrinter

install(TextPrinter())

__all__ = ["parse"]
