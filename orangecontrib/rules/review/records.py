"""Decisions as records of text: what a workflow and a CSV file both store.

A record's key packs all that only a program reads, under a checksum and in a form that no
spreadsheet takes for a number or a date.
"""

import re
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from orangecontrib.rules.review.decisions import MAX_DECISIONS, Action, LabelDecision
from orangecontrib.rules.review.identity import MAX_METAS, RowKey

VERSION = 1
MAX_TEXT = 10_000
LAST_SECOND = 253_402_300_799  # of the year 9999
CURRENT, REPLACED = "current", "replaced"

_VERSION = re.compile(r"key([0-9]{1,6})_")
_KEY = re.compile(rf"(key[0-9]+(?:_[0-9a-f]{{1,16}}){{8,{8 + MAX_METAS}}})_([0-9a-f]{{8}})")


class Record(NamedTuple):
    target: str
    old: str
    action: str
    new: str
    note: str
    reviewer: str
    state: str
    key: str


def to_record(decision: LabelDecision) -> Record:
    key = decision.key
    numbers: tuple[int, ...] = (key.content, key.copy, key.copies, key.id_tag, key.id_value)
    numbers += (decision.row_number, round(1000 * decision.suspicion), decision.time, *key.metas)
    packed = f"key{VERSION}" + "_%x" * len(numbers) % numbers
    return Record(
        decision.target,
        decision.old,
        decision.action.value,
        decision.new,
        decision.note,
        decision.reviewer,
        REPLACED if decision.replaced else CURRENT,
        f"{packed}_{_checksum(packed)}",
    )


def from_record(record: Record) -> LabelDecision:
    """Raises a `ValueError` that says what is wrong with the record."""
    numbers = _unpack(record.key.lower())
    content, copy, copies, id_tag, id_value, row_number, permille, time, *metas = numbers
    if copy >= copies or permille > 1000 or time > LAST_SECOND:
        raise ValueError("the key is damaged")
    if max(map(len, record)) > MAX_TEXT:
        raise ValueError(f"a cell has over {MAX_TEXT:,} characters")
    if not record.target:
        raise ValueError("the target's name is missing")
    action = Action(_one_of(record.action, list(Action), "decision"))
    replaced = _one_of(record.state, [CURRENT, REPLACED], "state") == REPLACED
    if action.relabels and record.new in ("", record.old):
        raise ValueError(f"the decision '{action}' needs a new class other than the old one")
    if action == Action.KEEP and record.new not in ("", record.old):
        raise ValueError("the decision is 'keep', but the new class differs from the old one")
    if not action.relabels and record.new not in ("", record.old):
        raise ValueError(f"the decision '{action}' takes no new class; empty that cell")
    return LabelDecision(
        RowKey(content, tuple(metas), copy, copies, id_tag, id_value),
        record.target,
        record.old,
        action,
        record.new if action.relabels else record.old if action == Action.KEEP else "",
        permille / 1000,
        row_number,
        time,
        one_line(record.note),
        one_line(record.reviewer),
        replaced or action == Action.WITHDRAW,
    )


def to_literals(decisions: Iterable[LabelDecision]) -> list[list[str]]:
    """For a widget's settings."""
    return [list(to_record(decision)) for decision in decisions]


def from_literals(stored: Any) -> tuple[list[LabelDecision], list[object]]:
    """The decisions in a widget's settings, and the entries that this version cannot read."""
    decisions: list[LabelDecision] = []
    unread: list[object] = []
    for entry in stored if isinstance(stored, list) else [stored]:
        try:
            if len(decisions) == MAX_DECISIONS or not all(isinstance(c, str) for c in entry):
                raise TypeError
            decisions.append(from_record(Record(*entry)))
        except (TypeError, ValueError):
            unread.append(entry)
    return decisions, unread


def one_line(text: str) -> str:
    return " ".join(text.split())[:MAX_TEXT].rstrip()


def _unpack(key: str) -> list[int]:
    version, parts = _VERSION.match(key), _KEY.fullmatch(key)
    if version and int(version[1]) > VERSION:
        raise ValueError("it was saved by a newer Orange3-Rules; update the add-on")
    if not parts or _checksum(parts[1]) != parts[2]:
        raise ValueError("the key is damaged or cut short" if key else "the key is missing")
    return [int(number, 16) for number in parts[1].split("_")[1:]]


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _one_of(word: str, words: list[str], what: str) -> str:
    if word.lower() not in words:
        raise ValueError(f"the {what} '{word[:40]}' is not one of: {', '.join(words)}")
    return word.lower()
