"""Holds loads and stores to their `!alias.scope` and `!noalias`, over one call of their function."""

from typing import NamedTuple

from harness.machine.values import Fault
from lodestore import ir


class Claim(NamedTuple):
    line: int
    writes: bool
    domains: frozenset[frozenset[str]]  # the scopes that the access is in, grouped by domain
    apart_from: frozenset[str]

    def excludes(self, other: "Claim") -> bool:
        return any(scopes <= self.apart_from for scopes in other.domains)

    def mentions(self, scope: str) -> bool:
        return scope in self.apart_from or any(scope in scopes for scopes in self.domains)


def claim_of(inst: ir.Instruction) -> Claim | None:
    if "alias.scope" not in inst.attached and "noalias" not in inst.attached:
        return None
    table = inst.function.module.metadata
    inside, apart = (table.operands(inst.attached[k]) if k in inst.attached else [] for k in ("alias.scope", "noalias"))
    domains = (frozenset(s for s in inside if table.operands(s)[1] == table.operands(scope)[1]) for scope in inside)
    return Claim(inst.line, isinstance(inst, ir.Store), frozenset(domains), frozenset(apart))


class Claims:
    """The claims made so far about each byte."""

    def __init__(self) -> None:
        self._by_byte: dict[int, set[Claim]] = {}

    def record(self, claim: Claim, address: int, size: int) -> None:
        for byte in range(address, address + size):
            earlier = self._by_byte.setdefault(byte, set())
            if claim not in earlier:
                for other in earlier:
                    if (claim.writes or other.writes) and (claim.excludes(other) or other.excludes(claim)):
                        raise Fault(f"alias scopes are broken: line {other.line} reached the same memory")
                earlier.add(claim)

    def renew(self, scope: str) -> None:
        """`llvm.experimental.noalias.scope.decl`: what was claimed in this scope no longer binds."""
        for claims in self._by_byte.values():
            claims -= {claim for claim in claims if claim.mentions(scope)}
