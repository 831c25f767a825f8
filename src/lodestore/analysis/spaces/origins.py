"""What a value may be made from: the lattice that address-space inference climbs.

Pointers and numbers share it, since an address can travel as an integer, or in pieces. As in LLVM's rule for
`inttoptr`, a number that no pointer contributed to cannot be the address of anything the module allocates.
"""

from __future__ import annotations

from math import gcd
from typing import Final

# The kinds of thing that a value may be.
NUMBER: Final = 1  # one that no pointer contributed to
HOSTED: Final = 2  # a whole word that the host wrote, give or take an offset
ADDRESS: Final = 4  # an address in one of `places`
MANGLED: Final = 8  # computed from such addresses in some other way
NULL: Final = 16
STRAY: Final = 32  # an address that may lie outside its object

#: In a set of spaces, stands for all of them.
ANY_SPACE: Final = 1
_LAST_NAMED_SPACE: Final = 1023

# Regions of memory are numbered. These two are in every analysis.
OUTSIDE: Final = 0  # whatever code that we cannot see can reach
HOST: Final = 1  # all of global memory that can be written

#: `(offset, stride)`: the bytes `offset + k * stride` from a region's start, for every k from 0 up.
Place = tuple[int, int]
START: Final[Place] = (0, 0)
ANYWHERE: Final[Place] = (0, 1)


def space_bit(space: int) -> int:
    return 2 << space if 0 <= space <= _LAST_NAMED_SPACE else ANY_SPACE


def spaces_in(bits: int) -> list[int]:
    return [space for space in range(bits.bit_length() - 1) if bits & (2 << space)]


class Origin:
    """Immutable. `spaces` is a set of `space_bit`s; `places` says where in each region it may point."""

    __slots__ = ("kinds", "places", "spaces")

    def __init__(self, kinds: int, spaces: int, places: dict[int, Place]) -> None:
        self.kinds: Final = kinds
        self.spaces: Final = spaces
        self.places: Final = places

    def including(self, kinds: int) -> Origin:
        return self if self.kinds & kinds == kinds else Origin(self.kinds | kinds, self.spaces, self.places)


NOTHING: Final = Origin(0, 0, {})
PLAIN: Final = Origin(NUMBER, 0, {})
ZERO: Final = Origin(NULL, 0, {})
HOST_WORD: Final = Origin(HOSTED, 0, {})
UNKNOWN: Final = Origin(NUMBER | HOSTED | ADDRESS | MANGLED | NULL | STRAY, ANY_SPACE, {OUTSIDE: ANYWHERE})


def _covers(wide: Place, narrow: Place) -> bool:
    offset, stride = wide
    if not stride:
        return narrow[0] == offset and not narrow[1]
    return narrow[0] >= offset and not (narrow[0] - offset) % stride and not narrow[1] % stride


def _includes(wide: Origin, narrow: Origin) -> bool:
    if narrow.kinds & ~wide.kinds or narrow.spaces & ~wide.spaces:
        return False
    for region, place in narrow.places.items():
        if region not in wide.places or not _covers(wide.places[region], place):
            return False
    return True


def _widened(old: Place, new: Place) -> Place:
    stride = gcd(gcd(old[1], new[1]), old[0] - new[0])
    # An offset that falls goes all the way at once, or a loop that counts down would take a step for each element.
    return (old[0] if old[0] <= new[0] else min(new[0], new[0] % stride), stride)


def join(old: Origin, new: Origin) -> Origin:
    """What may be either. It is `old` itself if `new` adds nothing."""
    if old is new or _includes(old, new):
        return old
    if old is NOTHING or (not old.places and _includes(new, old)):
        return new
    places = old.places.copy()
    for region, place in new.places.items():
        places[region] = _widened(places[region], place) if region in places else place
    return Origin(old.kinds | new.kinds, old.spaces | new.spaces, places)


def shifted(place: Place, offset: int, stride: int, forwards: bool, inside: bool) -> Place:
    """`place` plus `offset` and a multiple of `stride`, which is not negative if `forwards`.

    `inside` says that the result does not lie before the region's start.
    """
    start, step = place[0] + offset, gcd(place[1], stride)
    if step and (not inside or start < 0 or (stride and not forwards)):
        start %= step
    return (start, step)


def moved(origin: Origin, offset: int, stride: int, forwards: bool, inside: bool) -> Origin:
    """`origin` with all its places `shifted`."""
    inside = inside and not origin.kinds & STRAY
    kinds = origin.kinds if inside else origin.kinds | STRAY
    places: dict[int, Place] = {}
    for region, place in origin.places.items():
        places[region] = ANYWHERE if region <= HOST else shifted(place, offset, stride, forwards, inside)
    return Origin(kinds, origin.spaces, places)


def blurred(origin: Origin) -> Origin:
    """Some address in the same regions."""
    return moved(origin, 0, 1, False, False) if origin.places and origin is not UNKNOWN else origin


def mangled(origin: Origin) -> Origin:
    """Anything that can be computed from `origin`."""
    if not origin.places:
        return PLAIN
    return origin if origin is UNKNOWN else Origin(MANGLED | STRAY, origin.spaces, blurred(origin).places)


def _is_number(origin: Origin) -> bool:
    return bool(origin.kinds & (NUMBER | HOSTED | NULL))


def added(left: Origin, right: Origin) -> Origin:
    """The sum of two integers: an address stays one if the other side is a number."""
    kinds = 0
    if _is_number(left) and _is_number(right):
        both = left.kinds | right.kinds
        plain = NUMBER | NULL
        kinds |= both & HOSTED | (NUMBER if left.kinds & plain and right.kinds & plain else 0)
    if not left.places and not right.places:
        return PLAIN if kinds == NUMBER else Origin(kinds, 0, {})
    kinds |= (left.kinds | right.kinds) & (ADDRESS | MANGLED) | (MANGLED if left.places and right.places else 0)
    merged = blurred(join(left, right))
    return Origin(kinds | STRAY, merged.spaces, merged.places)


def nudged(origin: Origin) -> Origin:
    """An integer that is rounded, or moved a little. Where it was zero, it is still no address."""
    if not origin.places or not origin.kinds & NULL:
        return added(origin, PLAIN)
    return added(Origin(origin.kinds & ~NULL, origin.spaces, origin.places), PLAIN).including(NULL)


def subtracted(left: Origin, right: Origin) -> Origin:
    """A difference. That of two addresses in one object says nothing of where the object is."""
    if not right.places:
        return added(left, right)
    both = join(left, right)
    if not both.kinds & (NUMBER | HOSTED | MANGLED) and len(both.places) == 1 and OUTSIDE not in both.places:
        if left is NOTHING:
            return NOTHING
        if left.places:
            return PLAIN
    return mangled(both)
