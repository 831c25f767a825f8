"""The flags of an instruction, as bits of an int. Dropping any of them is always sound."""

from __future__ import annotations

from typing import Final

NUW: Final = 1
NSW: Final = 2
EXACT: Final = 4
DISJOINT: Final = 8
NNEG: Final = 16
SAMESIGN: Final = 32
INBOUNDS: Final = 64
NUSW: Final = 128
REASSOC: Final = 256
NNAN: Final = 512
NINF: Final = 1024
NSZ: Final = 2048
ARCP: Final = 4096
CONTRACT: Final = 8192
AFN: Final = 16384
FAST: Final = REASSOC | NNAN | NINF | NSZ | ARCP | CONTRACT | AFN
#: The flags that can make a result poison.
POISON_FLAGS: Final = NUW | NSW | EXACT | DISJOINT | NNEG | SAMESIGN | INBOUNDS | NUSW | NNAN | NINF

#: In the order in which LLVM prints them.
FLAG_BY_WORD: Final = {
    "inbounds": INBOUNDS,
    "nusw": NUSW,
    "nuw": NUW,
    "nsw": NSW,
    "exact": EXACT,
    "disjoint": DISJOINT,
    "nneg": NNEG,
    "samesign": SAMESIGN,
    "fast": FAST,
    "reassoc": REASSOC,
    "nnan": NNAN,
    "ninf": NINF,
    "nsz": NSZ,
    "arcp": ARCP,
    "contract": CONTRACT,
    "afn": AFN,
}
_spellings: Final[dict[int, str]] = {}


def spell_flags(flags: int) -> str:
    """The words for `flags`, each after a space."""
    text = _spellings.get(flags)
    if text is None:
        text = ""
        left = flags
        for word, bits in FLAG_BY_WORD.items():
            if left & bits == bits:
                text += " " + word
                left &= ~bits
        _spellings[flags] = text
    return text
