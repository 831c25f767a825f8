"""What an instruction may do besides giving a result: the bits of `inst.effects`."""

from __future__ import annotations

from typing import Final

#: May read, or write, memory that the program can address.
READS: Final = 1
WRITES: Final = 2
#: `inst.accesses` does not list all of those reads and writes.
UNLISTED: Final = 4
#: The unlisted reads and writes go through pointer arguments only.
ARGUMENTS_ONLY: Final = 8
#: Reads state that no pointer reaches, such as a clock or the rounding mode.
READS_HIDDEN: Final = 16
#: Has an effect that no pointer reaches (volatile, I/O, an assumption), so it must stay.
WRITES_HIDDEN: Final = 32
#: May order memory against other threads: a barrier, fence, ordered atomic or unknown call.
SYNCHRONIZES: Final = 64
MAY_THROW: Final = 128
#: May trap, exit or run for ever.
MAY_NOT_RETURN: Final = 256
#: Depends on which threads run it together, so the branches around it must not change.
CONVERGENT: Final = 512

#: Any of these keeps an unused instruction alive.
SIDE_EFFECTS: Final = WRITES | WRITES_HIDDEN | SYNCHRONIZES | MAY_THROW | MAY_NOT_RETURN
#: With any of these, the next instruction may never run.
MAY_LEAVE: Final = MAY_THROW | MAY_NOT_RETURN
UNKNOWN: Final = READS | WRITES | UNLISTED | READS_HIDDEN | WRITES_HIDDEN | SYNCHRONIZES | MAY_LEAVE

# Attributes speak of argument memory apart from the rest; these two never reach `inst.effects`.
READS_ARGUMENTS: Final = 1024
WRITES_ARGUMENTS: Final = 2048
EVERYTHING_PERMITTED: Final = UNKNOWN | READS_ARGUMENTS | WRITES_ARGUMENTS


def effects_from_permissions(permitted: int) -> int:
    """The effects of a call whose attributes leave it `permitted`."""
    effects = permitted & (READS | WRITES | READS_HIDDEN | WRITES_HIDDEN | MAY_LEAVE)
    if permitted & (READS_ARGUMENTS | WRITES_ARGUMENTS) and not permitted & (READS | WRITES):
        effects |= ARGUMENTS_ONLY
    if permitted & READS_ARGUMENTS:
        effects |= READS
    if permitted & WRITES_ARGUMENTS:
        effects |= WRITES
    if effects & (READS | WRITES):
        effects |= UNLISTED
    # LLVM counts every way of synchronizing as a write.
    if effects & (WRITES | WRITES_HIDDEN):
        effects |= permitted & SYNCHRONIZES
    return effects
