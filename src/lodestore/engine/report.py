"""What a run of passes did, what it left alone, and how long it took."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Instruction, Module
from lodestore.targets import Target


class Site:
    """An instruction as it was when a remark was made. `line` is in the input IR; `location` is its `!dbg`."""

    __slots__ = ("inst", "line", "location", "text")

    def __init__(self, inst: Instruction) -> None:
        self.inst: Final = inst
        self.text: Final = str(inst)
        self.line: Final = inst.line
        self.location: Final = inst.location


class Remark:
    """One rewrite (`applied`) or one refusal. `blocker` is the instruction that was in the way."""

    __slots__ = ("applied", "blocker", "detail", "function", "pass_name", "reason", "site")

    def __init__(
        self,
        pass_name: str,
        function: str,
        applied: bool,
        reason: str,
        site: Site,
        blocker: Site | None,
        detail: str,
    ) -> None:
        self.pass_name: Final = pass_name
        self.function: Final = function
        self.applied: Final = applied
        self.reason: Final = reason
        self.site: Final = site
        self.blocker: Final = blocker
        self.detail: Final = detail

    def __repr__(self) -> str:
        outcome = "applied" if self.applied else "missed"
        return f"{self.pass_name}: {outcome} ({self.reason}) in @{self.function}: {self.site.text}"


class Report:
    def __init__(self, module: Module, target: Target) -> None:
        self.module: Final = module
        self.target: Final = target
        self.remarks: list[Remark] = []
        #: For each pass that ran, its number of rewrites and its time in seconds.
        self.rewrites: dict[str, int] = {}
        self.seconds: dict[str, float] = {}

    @property
    def applied(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.applied]

    @property
    def missed(self) -> list[Remark]:
        return [remark for remark in self.remarks if not remark.applied]

    @property
    def total_rewrites(self) -> int:
        """The fuel that was spent."""
        return sum(self.rewrites.values())
