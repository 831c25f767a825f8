"""Values, their use lists, and operand slots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir.errors import UsageError
from lodestore.ir.names import quote, unquote
from lodestore.ir.types import Type

if TYPE_CHECKING:
    from lodestore.ir.debug import DebugRecord
    from lodestore.ir.instruction import Instruction

# Past this many users a removal is only noted, so that erasing all of them is not quadratic.
_EAGER_REMOVAL_LIMIT: Final = 32


class Value:
    """Anything that can be an operand. Arguments, blocks and instructions keep a list of their users."""

    __slots__ = ("_dropped", "_users", "debug_users", "ref", "type")

    def __init__(self, type: Type, ref: str, users: list[Instruction] | None) -> None:
        self.type = type
        #: The spelling as an operand (`%x`, `@f`, `42`); empty until the printer numbers a new value.
        self.ref = ref
        self._users = users
        self._dropped: list[Instruction] | None = None
        self.debug_users: list[DebugRecord] | None = None

    def __str__(self) -> str:
        return f"{self.type.text} {self.ref}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.type.text} {self.ref}>"

    @property
    def name(self) -> str:
        """The name or number without its % or @; empty for a constant. Clashes are settled on printing."""
        return unquote(self.ref[1:]) if self.ref.startswith(("%", "@")) else ""

    @name.setter
    def name(self, name: str) -> None:
        if self._users is None:
            raise UsageError(f"cannot rename {self.ref}: only arguments, blocks and instructions")
        self.respell(local_ref(name))

    def respell(self, ref: str) -> None:
        self.ref = ref
        self._touch_mentions()

    def retype(self, type: Type) -> None:
        """Change the type in place; the caller makes operands and users agree."""
        if self._users is None:
            raise UsageError(f"cannot retype {self.ref}: constants are shared")
        self.type = type
        self._touch_mentions()

    def touch(self) -> None:
        """Note that the text this was read from no longer describes it."""

    def _touch_mentions(self) -> None:
        self.touch()
        for user in self._current_users():
            user.touch()
        if self.debug_users is not None:
            for record in self.debug_users:
                record.span = 0

    @property
    def users(self) -> list[Instruction]:
        """A fresh list of the instructions that use this value, once for each use."""
        return self._current_users().copy()

    @property
    def uses(self) -> list[Use]:
        """The operand slots that hold this value."""
        return [
            Use(user, index)
            for user in dict.fromkeys(self.users)
            for index, operand in enumerate(user.operands)
            if operand is self
        ]

    @property
    def use_count(self) -> int:
        if self._users is None:
            return len(self.users)
        return len(self._users) - (0 if self._dropped is None else len(self._dropped))

    def _current_users(self) -> list[Instruction]:
        users = self._users
        if users is None:
            return []
        if self._dropped is not None:
            gone: dict[Instruction, int] = {}
            for user in self._dropped:
                gone[user] = gone.get(user, 0) + 1
            kept: list[Instruction] = []
            for user in users:
                if gone.get(user, 0):
                    gone[user] -= 1
                else:
                    kept.append(user)
            self._users = users = kept
            self._dropped = None
        return users

    def add_user(self, user: Instruction) -> None:
        if self._users is not None:
            self._users.append(user)

    def forget_users(self) -> None:
        """Empty the use list, when all the users are being thrown away."""
        self._users = []
        self._dropped = self.debug_users = None

    def dismantle(self) -> None:
        """Let go of all other values, when the whole function is being thrown away."""
        self._users = self._dropped = self.debug_users = None

    def drop_user(self, user: Instruction) -> None:
        users = self._users
        if users is None:
            return
        if self._dropped is not None:
            self._dropped.append(user)
        elif len(users) > _EAGER_REMOVAL_LIMIT:
            self._dropped = [user]
        else:
            users.remove(user)

    def replace_all_uses_with(self, new: Value) -> None:
        """Make every user, and every debug record, refer to `new`."""
        if self._users is None:
            raise UsageError(f"cannot replace all uses of {self.ref}: set the operands one by one")
        if new.type is not self.type:
            raise UsageError(f"cannot replace a value of type {self.type} by one of type {new.type}")
        if new is self:
            return
        users = self._current_users()
        self._users = []
        for user in users:
            user.exchange(self, new)
            new.add_user(user)
            user.touch()
        self.move_debug_uses(new)

    def move_debug_uses(self, new: Value) -> None:
        """Make the debug records that describe this value describe `new`, which may have another type."""
        records = self.debug_users
        if records is not None:
            self.debug_users = None
            for record in records:
                record.replace(self, new)


class Use:
    """One operand slot of an instruction."""

    __slots__ = ("index", "user")

    def __init__(self, user: Instruction, index: int) -> None:
        self.user: Final = user
        self.index: Final = index

    @property
    def value(self) -> Value:
        return self.user.operands[self.index]

    @value.setter
    def value(self, value: Value) -> None:
        self.user.set_operand(self.index, value)

    @property
    def type(self) -> Type:
        return self.value.type

    @property
    def name(self) -> str:
        return self.value.name


def local_ref(name: str) -> str:
    """The spelling of a local value called `name`. A number is no name: the printer assigns those."""
    return "" if not name or name.isdigit() else "%" + quote(name)
