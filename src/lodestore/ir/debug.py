"""Debug records, which tie source variables to values without being instructions or counting as uses.

`#dbg_value(...)` and the older `call void @llvm.dbg.value(...)` are both read as records, so that no pass
can behave differently with debug information than without.
"""

from __future__ import annotations

from typing import Final

from lodestore.ir.constants import Constant
from lodestore.ir.values import Value

#: Marks where a field holds a value.
VALUE_SLOT: Final = "\0"


class DebugRecord:
    """`kind` is `value`, `declare`, `assign`, `label`, `addr` or `declare_value`.

    `fields` are the arguments as spelled (the value, the variable, the expression, ...), with a
    `VALUE_SLOT` for each of `values`. `as_call` records are written as intrinsic calls.
    """

    __slots__ = ("as_call", "call_suffix", "fields", "kind", "line", "location", "span", "values")

    def __init__(self, kind: str, fields: list[str], values: list[Value], location: str, as_call: str) -> None:
        self.kind: Final = kind
        self.fields: Final = fields
        self.values: Final = values
        self.location: Final = location
        #: `call` or `tail call`; empty for a `#dbg_` record.
        self.as_call: Final = as_call
        self.call_suffix = ""
        self.line = 0
        self.span = 0
        for value in values:
            self._track(value)

    def _track(self, value: Value) -> None:
        if isinstance(value, Constant):
            return
        if value.debug_users is None:
            value.debug_users = [self]
        else:
            value.debug_users.append(self)

    def replace(self, old: Value, new: Value) -> None:
        for index in range(len(self.values)):
            if self.values[index] is old:
                self.values[index] = new
                self._track(new)
                self.span = 0

    def release(self) -> None:
        """Stop following the values, as the record is being deleted."""
        for value in self.values:
            if value.debug_users is not None and self in value.debug_users:
                value.debug_users.remove(self)

    def describing(self, value: Value, expression: str = "") -> DebugRecord:
        """A new record which says that this one's variable now holds `value`."""
        fields = [VALUE_SLOT, self.fields[1], expression or self.fields[2]]
        return DebugRecord("value", fields, [value], self.location, "call" if self.as_call else "")
