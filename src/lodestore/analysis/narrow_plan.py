"""Picks the forms in a tree so that its extensions run as seldom as they can.

The search starts with no forms, which is what a back end has. It takes an extension, gives its form to all that leads
up to it, takes back the forms that only add extensions, and keeps the outcome if it is cheaper. Any choice of forms is
right, since extensions make up for what they lack; so the search may stop anywhere.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.frequency import block_weights
from lodestore.analysis.narrow_facts import learn_facts
from lodestore.analysis.narrow_idioms import Counter, find_counter
from lodestore.analysis.narrow_spans import Arithmetic, extended, fits, predicate_of, read, refined, settle_test
from lodestore.analysis.narrow_trees import (
    ANY,
    ANYTHING,
    EXTENSION,
    GIVEN,
    RECAST,
    SIGN,
    SOURCE,
    TEST,
    ZERO,
    Edge,
    Node,
    bits_of,
    natural_forms,
)
from lodestore.analysis.ranges import Ranges
from lodestore.ir import Binary, Block, Cast, Compare, ConstInt, Function, Load, Phi

if TYPE_CHECKING:
    from lodestore.engine.context import Context

# How many times a search may settle a node.
_BUDGET: Final = 60_000
_MOST_PLACES: Final = 8
# An extension that runs this much less often than the dearest is not worth a search.
_NEGLIGIBLE: Final = 1 / 40
# Block weights are guesses, so moving an extension must save this much of it.
_MARGIN: Final = 0.3
# A load that extends the sign but takes no offset ties up a register, or an instruction.
_SIGNED_LOAD: Final = 0.9


class Extension:
    """The edges that need the same bits of one node in the same form, and the blocks in which to make that."""

    def __init__(self, source: Node, bits: int, form: int) -> None:
        self.source: Final = source
        self.bits: Final = bits
        self.form: Final = form
        self.edges: Final[list[Edge]] = []
        self.blocks: list[Block] = []
        #: Set if all it serves is a loop's exit test, whose limit can be moved instead.
        self.counter: Counter | None = None
        self.cost = 0.0


class Plan:
    """`cost` is in instructions for one call. Until `improve`, it stands for the tree as the back end would see it."""

    def __init__(self, tree: list[Node], function: Function, cx: Context) -> None:
        self.tree: Final = tree
        self.weights: Final = cx.analysis(function, block_weights)
        self.extensions: list[Extension] = []
        self.cost = 0.0
        self._target = cx.target
        self._dominators = cx.dominators(function)
        self._loops = cx.loops(function)
        self._arithmetic = Arithmetic()
        self.nodes: Final = {node.value: node for node in tree}
        self._free = [edge for node in tree for edge in node.edges if edge.is_free]
        self._places: dict[tuple[Block, ...], list[Block]] = {}
        self._budget = _BUDGET
        self._is_promoted = False
        for node in tree:
            if node.kind == SOURCE:
                forms = natural_forms(node.value) or [ZERO, SIGN]
                is_signed = any(map(self._needs_sign, node.uses)) and not any(map(_needs_zero, node.uses))
                node.form = forms[-1] if is_signed else forms[0]
            elif node.kind == RECAST and isinstance(node.value, Cast) and node.value.opcode != "trunc":
                node.span = (0, 1) if node.value.opcode == "zext" else (-1, 0)
        self._settle()

    def _needs_sign(self, edge: Edge) -> bool:
        return edge.needed == SIGN or (isinstance(edge.user, Compare) and edge.user.predicate[0] == "s")

    def learn(self, ranges: Ranges) -> None:
        """Take in what is known, which the back end would not know."""
        learn_facts(self.tree, ranges, self._dominators)
        self._is_promoted = True
        self._settle()

    def improve(self) -> None:
        tried: set[tuple[Node, int, int]] = set()
        while self._budget > 0:
            dearest = max([0.0, *[extension.cost for extension in self.extensions]])
            left = [one for one in self.extensions if (one.source, one.bits, one.form) not in tried]
            chosen = max(left, key=_cost, default=None)
            if chosen is None or chosen.cost <= dearest * _NEGLIGIBLE:
                break
            tried.add((chosen.source, chosen.bits, chosen.form))
            if not self._try(chosen, chosen.form) and all(map(self._takes_either_form, chosen.edges)):
                self._try(chosen, ZERO if chosen.form == SIGN else SIGN)

    def _takes_either_form(self, edge: Edge) -> bool:
        user = self.nodes[edge.user]
        return user.kind == TEST and predicate_of(user)[0] != "s"

    def _try(self, extension: Extension, form: int) -> bool:
        cost = self.cost
        known = {(one.source, one.bits, one.form) for one in self.extensions}
        node_forms, edge_forms = [node.form for node in self.tree], [edge.form for edge in self._free]
        for edge in extension.edges:
            if self._takes_either_form(edge):
                self.nodes[edge.user].form = form
        changed = self._pull(extension.source, form)
        self._settle()
        for edge in changed:
            if edge.extension != ANY and not self.nodes[edge.user].is_cyclic and self._budget > 0:
                self._take_back(edge)
        added = sum([one.cost for one in self.extensions if (one.source, one.bits, one.form) not in known])
        if cost - self.cost > _MARGIN * max(added, extension.cost):
            return True
        for node, old in zip(self.tree, node_forms, strict=True):
            node.form = old
        for edge, old in zip(self._free, edge_forms, strict=True):
            edge.form = old
        self._settle()
        return False

    def _pull(self, root: Node, form: int) -> list[Edge]:
        """Give `form` to `root` and to all that could pass it on there. Returns the edges, the earliest first."""
        reached, pending = {root}, [root]
        while pending:
            node = pending.pop()
            if node.kind != SOURCE or len(natural_forms(node.value)) != 1:
                node.form = form
            for edge in node.edges:
                source = edge.source
                if edge.is_free:
                    edge.form = form
                    if source is not None and source not in reached and self._could_give(source, edge, form):
                        reached.add(source)
                        pending.append(source)
        return [edge for node in self.tree if node in reached for edge in node.edges if edge.is_free]

    def _could_give(self, node: Node, use: Edge, form: int) -> bool:
        """Whether `node` would give `use` the form, if its own operands had it. This unsettles its edges."""
        if node.kind <= RECAST or node.is_cyclic:
            span = node.span if node.kind in (GIVEN, RECAST) else extended(node.known, node.bits, form)
        else:
            for edge in node.edges:
                if edge.is_free and edge.source is not None:
                    edge.span = extended(edge.known, edge.bits, form)
            span = self._arithmetic.span(node, form)
        return fits(refined(span, use), use.bits, form)

    def _take_back(self, edge: Edge) -> None:
        """Drop the form of `edge`, or else of all its user's edges, if that costs no more."""
        siblings = [one for one in self.nodes[edge.user].edges if one.is_free and one.extension != ANY]
        for edges in [[edge], siblings][: len(siblings)]:
            cost, forms = self.cost, [one.form for one in edges]
            for one in edges:
                one.form = ANY
            self._settle()
            if self.cost <= cost:
                return
            for one, form in zip(edges, forms, strict=True):
                one.form = form
            self._settle()

    def _settle(self) -> None:
        """Work out every span, and from them the extensions and their cost."""
        self._budget -= len(self.tree)
        self.cost = 0.0
        for node in self.tree:
            if node.kind == SOURCE:
                self._settle_source(node)
            elif node.is_cyclic:
                node.span = ANYTHING if node.form == ANY else extended(node.known, node.bits, node.form)
            elif node.kind == TEST:
                settle_test(node, self._is_promoted)
            elif node.edges:
                for edge in node.edges:
                    read(edge, edge.form)
                node.span = self._arithmetic.span(node, node.form)
                if not self._is_promoted:
                    self._forget(node)
        found: dict[tuple[Node, int, int], Extension] = {}
        for node in self.tree:
            for edge in node.edges:
                if node.is_cyclic:
                    read(edge, node.form)
                if edge.extension != ANY and edge.source is not None:
                    key = (edge.source, edge.bits, edge.extension)
                    if key not in found:
                        found[key] = Extension(edge.source, edge.bits, edge.extension)
                    found[key].edges.append(edge)
        self.extensions = list(found.values())
        for extension in self.extensions:
            self._place(extension)
            self.cost += extension.cost

    def _forget(self, node: Node) -> None:
        """Keep of a span what the back end knows: high bits that are zero or repeat the sign, not across a loop."""
        inst, edge = node.edges[0].user, node.edges[0]
        low, high = node.span
        reach = 1 << max(high, ~low).bit_length()
        node.span = (0 if low >= 0 else -reach, reach - 1)
        loop = self._loops.loop_of(node.block)
        if isinstance(inst, Phi) and loop is not None and loop.header is node.block:
            node.span = ANYTHING
        elif node.kind == EXTENSION and isinstance(inst, Binary) and edge.extension == ANY:
            self.cost += self.weights[node.block]  # the front end would have removed it if that were easy
        elif inst.opcode in ("lshr", "ashr"):
            whole, form = bits_of(inst), ZERO if inst.opcode == "lshr" else SIGN
            if not fits(edge.span, whole, form):  # the back end extends first, whichever bits are read
                self.cost += self.weights[node.block] * self._share_left(edge)
                node.span = extended(None, max(whole - node.edges[1].constant, 1), form)

    def _settle_source(self, node: Node) -> None:
        value = node.value
        is_natural = node.form in natural_forms(value)
        is_forgotten = isinstance(value, Load) and all(map(_is_blind, node.uses))
        is_known = self._is_promoted or (is_natural and not is_forgotten)
        node.span = extended(node.known, node.bits, node.form) if is_known else ANYTHING
        if not is_natural and self._is_promoted:
            self.cost += self.weights[node.block] * self._target.extension_cost(node.bits, node.form == SIGN)
        elif isinstance(value, Load) and node.form == SIGN and not self._target.absorbs_extension("load"):
            self.cost += self.weights[node.block] * _SIGNED_LOAD

    def _place(self, extension: Extension) -> None:
        blocks = list(dict.fromkeys([edge.place.block for edge in extension.edges]))
        key = (extension.source.block, *blocks)
        if key not in self._places:
            self._places[key] = self._cheapest_places(extension.source.block, blocks)
        extension.blocks = self._places[key]
        each = self._target.extension_cost(extension.bits, extension.form == SIGN)
        extension.cost = each * self._weight(extension.blocks)
        if len(extension.edges) == 1 and extension.blocks == blocks:
            extension.cost *= self._share_left(extension.edges[0])
        if len(extension.edges) == 1 and self._is_promoted:
            counter = extension.counter = self._free_counter(extension.edges[0])
            if counter is not None:
                extension.cost = 3 * self.weights[counter.phi.blocks[counter.entry]]

    def _free_counter(self, edge: Edge) -> Counter | None:
        """The counter that `edge` tests, if its register is never extended and so does not wrap with it."""
        counter = find_counter(edge.user, edge.index, self._loops, self._dominators)
        if counter is None:
            return None
        phi = counter.phi
        chain = [self.nodes[value] for value in (phi, phi.operands[1 - counter.entry], edge.value)]
        is_free = chain[0].form == ANY and all(one.extension == ANY for node in chain for one in node.edges)
        return counter if is_free else None

    def _share_left(self, edge: Edge) -> float:
        """How much of an extension is left when the back end has merged it into its only user."""
        user, node = edge.user, self.nodes[edge.user]
        if node.kind == EXTENSION:
            if user.use_count != 1 or user.users[0].parent is not user.parent:
                return 1.0
            user = user.users[0]
        has_constant = isinstance(user.operands[-1], ConstInt) if user.operands else False
        if user.opcode in (("lshr", "ashr") if has_constant else ("add",)):
            return 0.3 if self._target.absorbs_extension(user.opcode) else 1.0
        if isinstance(user, Compare) and user.predicate in ("eq", "ne") and user.right.ref == "0":
            return 0.7  # a shift sets the flags, which the instruction before might have done
        return 1.0

    def _weight(self, blocks: list[Block]) -> float:
        return sum([self.weights[block] for block in blocks])

    def _cheapest_places(self, home: Block, blocks: list[Block]) -> list[Block]:
        common = blocks[0]
        for block in blocks:
            common = self._dominators.common_dominator(common, block)
        shared = [self._coldest(home, common)]
        if len(blocks) > _MOST_PLACES:
            return shared
        each = list(dict.fromkeys([self._coldest(home, block) for block in blocks]))
        apart = [one for one in each if sum([self._dominators.dominates(other, one) for other in each]) == 1]
        return apart if self._weight(apart) < self._weight(shared) else shared

    def _coldest(self, home: Block, block: Block) -> Block:
        """The last of the least run blocks that lie on every way from `home` to `block`."""
        best: Block | None = None
        above: Block | None = block
        while above is not None:
            if above.insertion_point is not None and (best is None or self.weights[above] < self.weights[best]):
                best = above
            above = None if above is home else self._dominators.immediate_dominator(above)
        return best or home


def _needs_zero(edge: Edge) -> bool:
    return edge.needed == ZERO or edge.user.opcode == "lshr"


def _is_blind(edge: Edge) -> bool:
    """Whether the user takes a load with whatever is in its other bits, so that the back end forgets them."""
    return edge.is_free and bits_of(edge.user) == bits_of(edge.value) and edge.user.opcode != "lshr"


def _cost(extension: Extension) -> float:
    return extension.cost
