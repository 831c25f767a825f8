"""Hanging a report's remarks on the accesses and nests that they are about, and dropping those that no longer hold."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Final

from lodestore.engine import Remark, Report
from lodestore.engine.report import Site
from lodestore.ir import Alloca, Call
from lodestore.report import phrases, reasons
from lodestore.report.model import AccessEntry, NestEntry, Note, Quote
from lodestore.report.sources import Sources
from lodestore.report.survey import Survey, kind_of, shorten

_NOUNS: Final = {
    "alloca": "stack slot",
    "br": "branch",
    "getelementptr": "address",
    "inttoptr": "cast from an integer",
    "phi": "merge of values",
    "ret": "return",
    "select": "choice",
}


def attach(report: Report, survey: Survey, sources: Sources) -> None:
    _note_survivors(report, survey)
    # Of the refusals by a pass that ran twice, the last one counts.
    last = {(remark.pass_name, remark.site.inst): remark for remark in report.remarks}
    in_nests: dict[tuple[int, str, str], tuple[NestEntry, list[Note]]] = {}
    for remark in report.remarks:
        inst = remark.site.inst
        if not remark.applied and (last[remark.pass_name, inst] is not remark or _is_gone(remark)):
            continue
        function = survey.owner(remark.function, remark.site.line)
        if function is None:
            continue
        lists = _destinations(remark, survey)
        if not lists and remark.applied and reasons.vocabulary(remark.pass_name).tidies:
            function.tidied[remark.pass_name] = function.tidied.get(remark.pass_name, 0) + 1
            continue
        note = _word(remark, report, survey, sources)
        for notes in lists or [function.notes]:
            notes.append(note)
        nest = survey.nest(remark.function, remark.site.line)
        on_loops = reasons.vocabulary(remark.pass_name).on_loops
        if nest and remark.applied and on_loops and all(notes is not nest.notes for notes in lists):
            in_nests.setdefault((id(nest), note.pass_name, note.reason), (nest, []))[1].append(note)
    for nest, notes in in_nests.values():  # what was done to its accesses was done to the nest too
        count = phrases.counted(len({note.at.ir_line for note in notes}), "access")
        nest.notes.append(replace(notes[0], message=f"{count}: {_plain(notes[0])}", at=nest.header))
    for function in survey.functions.values():
        function.notes = _distinct(function.notes)
        for nest in function.nests:
            nest.notes = _distinct(nest.notes)
        for access in function.accesses:
            access.notes = _still_true(access)
            if not access.spaces_after and not access.notes:
                message = "became unnecessary through a rewrite of other code"
                access.notes = [Note("", True, "done", "side-effect", message, "", access.instruction, None)]


def _note_survivors(report: Report, survey: Survey) -> None:
    for function in report.module.definitions:
        for inst in function.instructions():
            for access in inst.accesses:
                space = report.target.space_name(access.space)
                for entry in survey.accesses(function.name, inst.line, kind_of(access)):
                    entry.spaces_after += [space] * (space not in entry.spaces_after)
                    entry.read_only_after |= "invariant.load" in inst.attached


def _is_gone(remark: Remark) -> bool:
    """Whether a later pass removed what was refused. A loop outlives the branch that stood for it."""
    inst = remark.site.inst
    return inst.parent is None and not inst.is_terminator


def _destinations(remark: Remark, survey: Survey) -> list[list[Note]]:
    inst, line = remark.site.inst, remark.site.line
    if isinstance(inst, Alloca):
        return [entry.notes for entry in survey.slots.get(line, [])]
    if inst.opcode in ("load", "store", "atomicrmw", "cmpxchg") or isinstance(inst, Call):
        kind = inst.opcode if inst.opcode in ("load", "store") else ""
        if entries := survey.accesses(remark.function, line, kind):
            return [entry.notes for entry in entries]
    nest = survey.nest(remark.function, line)
    return [nest.notes] if nest and reasons.vocabulary(remark.pass_name).on_loops else []


def _word(remark: Remark, report: Report, survey: Survey, sources: Sources) -> Note:
    def quote(site: Site) -> Quote:
        spelled = survey.spelling(site.inst, site.line)
        kind = site.inst.opcode if site.inst.opcode in ("load", "store") else ""
        entries = survey.accesses(remark.function, site.line, kind) if spelled or kind else []
        about = entries[-1].instruction.about if entries else _about(site)
        return Quote(spelled or shorten(site.text), site.line, sources.place(report.module, site.location), about)

    words = reasons.word(
        remark.pass_name, remark.reason, remark.applied, sources.reword(remark.detail), sources.language
    )
    blocker = None if remark.blocker is None else quote(remark.blocker)
    if remark.blocker is not None and "__restrict__" in words.advice:
        objects = [
            {entry.object for entry in survey.accesses(remark.function, site.line)}
            for site in (remark.site, remark.blocker)
        ]
        if objects[0] == objects[1] and len(objects[0]) == 1 and (name := objects[0].pop()).isidentifier():
            advice = f"both are in {name}: if they are never the same element, keep the value in a local variable"
            words = words._replace(advice=advice)
    return Note(
        remark.pass_name, remark.applied, words.outcome, remark.reason, words.message, words.advice,
        quote(remark.site), blocker,
    )  # fmt: skip


def _about(site: Site) -> str:
    callee = re.search(r'@"?([\w.$-]+)"?\(', site.text) if isinstance(site.inst, Call) else None
    return f"call of {callee[1]}" if callee else _NOUNS.get(site.inst.opcode, site.inst.opcode)


def _distinct(notes: Iterable[Note]) -> list[Note]:
    """Copies of one instruction draw the same remark."""
    return list({(note.pass_name, note.message, note.at.source or note.at.ir_line): note for note in notes}.values())


def _outcome(pass_name: str) -> str:
    return reasons.vocabulary(pass_name).outcome


def _still_true(access: AccessEntry) -> list[Note]:
    """Where code is kept in two versions, what was refused in the fallback is of no interest."""
    achieved = {_outcome(note.pass_name) for note in access.notes if note.applied}
    if access.read_only_after:
        achieved.add(_outcome("mark-readonly-load"))
    achieved -= {_outcome("sroa"), _outcome("early-cse")}  # these can succeed in part
    notes = [note for note in access.notes if note.applied or (access.spaces_after and note.outcome not in achieved)]
    return _merged([note for note in notes if note.applied]) + _distinct(note for note in notes if not note.applied)


def _plain(done: Note) -> str:
    """The message without its details."""
    return reasons.word(done.pass_name, done.reason, True, "", "").message


def _merged(done: list[Note]) -> list[Note]:
    """Where copies were rewritten in different ways, the details of one are not true of the access."""
    merged: dict[tuple[str, str], Note] = {}
    for note in done:
        first = merged.setdefault((note.pass_name, note.reason), note)
        if first.message != note.message:
            merged[note.pass_name, note.reason] = replace(first, message=_plain(note))
    return list(merged.values())
