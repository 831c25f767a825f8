"""Debug information for a function's body that has been copied to one of its calls."""

from __future__ import annotations

from lodestore.ir import Call, DebugRecord, Instruction
from lodestore.ir.metadata import MetadataTable


class _Relocation:
    __slots__ = ("metadata", "moved", "site")

    def __init__(self, metadata: MetadataTable, call_location: str) -> None:
        self.metadata = metadata
        self.moved: dict[str, str] = {}
        # Distinct, so that two calls on one line remain two instances of the callee's variables.
        self.site = metadata.add("distinct " + metadata.definition(call_location).removeprefix("distinct "))

    def location(self, node: str) -> str:
        """`node`, with the call at the end of its chain of `inlinedAt`."""
        metadata = self.metadata
        chain: list[str] = []
        while node and node not in self.moved:
            chain.append(node)
            node = metadata.fields(node).get("inlinedAt", "")
        outer = self.moved[node] if node else self.site
        for link in reversed(chain):
            fields = [field for field in metadata.operands(link) if not field.startswith("inlinedAt:")]
            prefix = "distinct " if metadata.is_distinct(link) else ""
            outer = self.moved[link] = metadata.add(f"{prefix}!DILocation({', '.join(fields)}, inlinedAt: {outer})")
        return outer

    def assignment(self, node: str) -> str:
        """The copy's own `DIAssignID`, as one may not link instructions of two functions."""
        if node not in self.moved:
            self.moved[node] = self.metadata.add("distinct !DIAssignID()")
        return self.moved[node]

    def record(self, record: DebugRecord) -> DebugRecord:
        fields = record.fields
        if record.kind == "assign":
            fields = [*fields[:3], self.assignment(fields[3]), *fields[4:]]
        return DebugRecord(record.kind, fields, record.values, self.location(record.location), record.as_call)


def relocate_inlined(copies: list[Instruction], call: Call) -> None:
    """Mark `copies` as inlined at `call`; if that has no location, they lose theirs."""
    metadata = call.function.module.metadata
    relocation = _Relocation(metadata, call.location) if call.location else None
    for inst in copies:
        for record in inst.take_debug_records():
            record.release()
            if relocation is not None:
                inst.add_debug_record(relocation.record(record))
        inst.location = relocation.location(inst.location) if relocation and inst.location else call.location
        if "DIAssignID" in inst.attached:
            if relocation is None:
                inst.metadata.discard("DIAssignID")
            else:
                inst.metadata["DIAssignID"] = relocation.assignment(inst.attached["DIAssignID"])
        if "llvm.loop" in inst.attached:
            hints: list[str] = []
            for node in metadata.operands(inst.attached["llvm.loop"])[1:]:
                if metadata.kind(node) != "DILocation":
                    hints.append(node)
                elif relocation is not None:
                    hints.append(relocation.location(node))
            inst.metadata["llvm.loop"] = metadata.add_distinct(hints)
