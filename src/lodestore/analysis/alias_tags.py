"""What `!tbaa`, `!alias.scope` and `!noalias` promise."""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from lodestore.ir import Instruction
from lodestore.ir.metadata import MetadataTable

_DEEPEST_TYPE: Final = 60


class _TypeNode:
    """A struct has its fields; a scalar has its parent as the only field, at offset 0."""

    __slots__ = ("depth", "fields", "offsets")

    def __init__(self, fields: list[_TypeNode], offsets: list[int]) -> None:
        self.fields: Final = fields
        self.offsets: Final = offsets
        self.depth: int = fields[0].depth + 1 if fields else 0


def _common_ancestor(one: _TypeNode, other: _TypeNode) -> _TypeNode | None:
    while one is not other:
        if one.depth < other.depth:
            other = other.fields[0]
        elif one.fields:
            one = one.fields[0]
        else:
            return None
    return one


class _Tag:
    __slots__ = ("accessed", "base", "offset")

    def __init__(self, base: _TypeNode, accessed: _TypeNode, offset: int) -> None:
        self.base: Final = base
        self.accessed: Final = accessed
        self.offset: Final = offset


def _number(operand: str) -> int:
    digits = operand.rpartition(" ")[2]
    return int(digits) if digits.isdecimal() else -1


def _overlap_within(outer: _Tag, inner: _Tag, common: _TypeNode) -> bool | None:
    """Whether the accesses may overlap, if `inner` can be in an object that `outer` passes through."""
    if outer.base is common and outer.accessed is common:
        return True
    type, offset = outer.base, outer.offset
    while type is not inner.base:
        index = bisect_right(type.offsets, offset) - 1
        if index < 0:
            return None
        offset -= type.offsets[index]
        type = type.fields[index]
    return offset == inner.offset or type is outer.accessed or inner.base is inner.accessed


class AliasTags:
    """A module's tags, each read once. Those in a form that we do not know promise nothing."""

    def __init__(self, metadata: MetadataTable) -> None:
        self._metadata = metadata
        self._types: dict[str, _TypeNode | None] = {}
        self._types_by_content: dict[object, _TypeNode] = {}
        self._tags: dict[str, _Tag | None] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}
        self._scopes: dict[str, dict[str, list[str]]] = {}

    def types_differ(self, first: Instruction, second: Instruction) -> bool:
        one, other = first.attached.get("tbaa"), second.attached.get("tbaa")
        if one is None or other is None or one == other:
            return False
        verdict = self._verdicts.get((one, other))
        if verdict is None:
            verdict = self._verdicts[one, other] = self._tags_differ(self._tag(one), self._tag(other))
        return verdict

    def _tags_differ(self, one: _Tag | None, other: _Tag | None) -> bool:
        if one is None or other is None:
            return False
        common = _common_ancestor(one.accessed, other.accessed)
        if common is None:
            return False
        overlap = _overlap_within(one, other, common)
        if overlap is None:
            overlap = _overlap_within(other, one, common)
        return not overlap

    def _tag(self, node: str) -> _Tag | None:
        if node not in self._tags:
            operands = self._metadata.operands(node)
            if len(operands) < 3 or operands[0].startswith('!"'):
                operands = [node, node, "0"]  # the old form, in which a scalar type is its own tag
            base, accessed, offset = self._type(operands[0], 0), self._type(operands[1], 0), _number(operands[2])
            self._tags[node] = None if base is None or accessed is None or offset < 0 else _Tag(base, accessed, offset)
        return self._tags[node]

    def _type(self, node: str, depth: int) -> _TypeNode | None:
        if node not in self._types:
            self._types[node] = None
            if depth < _DEEPEST_TYPE:
                self._types[node] = self._read_type(node, depth)
        return self._types[node]

    def _read_type(self, node: str, depth: int) -> _TypeNode | None:
        operands = self._metadata.operands(node)
        if not operands or not operands[0].startswith('!"'):
            return None
        fields: list[_TypeNode] = []
        offsets: list[int] = []
        for index in range(1, len(operands), 2):
            field = self._type(operands[index], depth + 1)
            offset = _number(operands[index + 1]) if index + 1 < len(operands) else 0
            if field is None or offset < (offsets[-1] if offsets else 0):
                return None
            fields.append(field)
            offsets.append(offset)
        # LLVM merges nodes that are spelled alike, whatever their numbers.
        return self._types_by_content.setdefault(
            (operands[0], tuple(fields), tuple(offsets)), _TypeNode(fields, offsets)
        )

    def scopes(self, node: str) -> dict[str, list[str]]:
        """The scopes in a list, by their domain."""
        found = self._scopes.get(node)
        if found is None:
            found = self._scopes[node] = {}
            for scope in self._metadata.operands(node):
                operands = self._metadata.operands(scope)
                if len(operands) > 1:
                    found.setdefault(operands[1], []).append(scope)
        return found

    def separating_scopes(self, inside: Instruction, outside: Instruction) -> list[list[str]]:
        """For each domain in which `outside` disclaims all the scopes of `inside`, those scopes."""
        claimed, disclaimed = inside.attached.get("alias.scope"), outside.attached.get("noalias")
        if claimed is None or disclaimed is None:
            return []
        excluded = self.scopes(disclaimed)
        return [
            scopes
            for domain, scopes in self.scopes(claimed).items()
            if domain in excluded and all(scope in excluded[domain] for scope in scopes)
        ]


def alias_tags(metadata: MetadataTable) -> AliasTags:
    tags = metadata.derived.get("alias-tags")
    if not isinstance(tags, AliasTags):
        tags = metadata.derived["alias-tags"] = AliasTags(metadata)
    return tags
