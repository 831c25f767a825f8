"""How `str()` of an IR object reaches the printer, which lives in the layer above."""

from __future__ import annotations


class Printer:
    """Turns IR objects into text. `lodestore.text` installs the real one."""

    def spell(self, item: object, reprint: bool) -> str:
        raise NotImplementedError


_printer = Printer()


def install(printer: Printer) -> None:
    global _printer
    _printer = printer


def spell(item: object, reprint: bool = False) -> str:
    return _printer.spell(item, reprint)
