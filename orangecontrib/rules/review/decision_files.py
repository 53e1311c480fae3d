"""Decisions as a CSV file that survives a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from Orange.data import DiscreteVariable

from orangecontrib.rules.core.cells import to_cell
from orangecontrib.rules.core.files import save_text
from orangecontrib.rules.review.decisions import MAX_DECISIONS, LabelDecision
from orangecontrib.rules.review.records import Record, from_record, one_line, to_record

MAX_BYTES = 64 << 20
MAX_LINE = 100_000
LINES_BEFORE_HEADER = 20
HEADER = Record("Target", "Old class", "Decision", "New class", "Note", "Reviewer", "State", "Key")
ROW = "Row"
# For people only: loading takes the suspicion and the time from the key.
COMMENTARY = ("Name", "Suspicion", "Time")

# What a spreadsheet would turn into a number, a date or a truth value, and save differently.
_FRAGILE = re.compile(
    r"(?!(?:0|[1-9][0-9]{0,8})$)[\W\d]|(?:true|false)$"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d",
    re.IGNORECASE,
)


def time_text(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def write_decisions(
    path: str | os.PathLike[str], decisions: Sequence[LabelDecision], names: Iterable[str]
) -> None:
    """`names` are those of the decisions' rows. A failed save leaves the old file as it was."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # so that a semicolon starts no new cell
    writer.writerow([ROW, *COMMENTARY, *HEADER])
    for decision, name in zip(decisions, names):
        facts = [decision.row_number, _guard(one_line(name)), decision.suspicion]
        writer.writerow([*facts, time_text(decision.time), *map(_guard, to_record(decision))])
    save_text(path, text.getvalue(), encoding="utf-8-sig")


def read_decisions(
    path: str | os.PathLike[str], target: DiscreteVariable | None = None
) -> list[LabelDecision]:
    """All of a file's decisions, or a `ValueError` that names the line at fault.

    With `target`, names that differ from its own in letter case or spaces are put right.
    """
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"The file is larger than {MAX_BYTES >> 20} MB.")
    lines = _lines(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline=""))
    try:
        return list(_decisions(lines, target))
    except UnicodeDecodeError:
        raise ValueError("The file is not UTF-8 text. Save it as 'CSV UTF-8'.") from None


def _lines(file: io.TextIOWrapper) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
        if len(line) == MAX_LINE:
            raise ValueError(f"Line {number} has over {MAX_LINE:,} characters.")
        if number > 10 * MAX_DECISIONS:
            raise ValueError(f"The file has over {10 * MAX_DECISIONS:,} lines.")
        yield line


def _decisions(lines: Iterator[str], target: DiscreteVariable | None) -> Iterator[LabelDecision]:
    header_line, delimiter, positions = _find_header(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    spelling = _Spelling(target)
    line, count = header_line + 1, 0
    for cells in _naming_the_line(reader, header_line):
        if any(map(str.strip, cells)):
            if (count := count + 1) > MAX_DECISIONS:
                raise ValueError(f"A review holds at most {MAX_DECISIONS:,} decisions.")
            row, *fields = (_unguard(cells[p]) if p < len(cells) else "" for p in positions)
            try:
                decision = from_record(spelling.mend(Record(*fields)))
            except ValueError as error:
                raise ValueError(f"Line {line}: {error}.") from None
            # Sorting some columns without the others would move decisions to other rows.
            if re.sub(r"[.,]0{1,2}$|\D", "", row) != str(decision.row_number):
                raise ValueError(f"Line {line}: the key is not that of row '{row[:20]}'.")
            yield decision
        line = header_line + reader.line_num + 1


def _naming_the_line(reader: Any, lines_before: int) -> Iterator[list[str]]:
    try:
        yield from reader
    except csv.Error as error:
        raise ValueError(f"Line {lines_before + reader.line_num}: {error}.") from None


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[int]]:
    """The header's line number, its delimiter, and where it has the row and a `Record`."""
    needed = [ROW, *HEADER]
    for number, line in enumerate(islice(lines, LINES_BEFORE_HEADER), 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [_fold(cell.replace("_", " ")) for cell in cells]
            if sum(_fold(name) in names for name in needed) > len(needed) // 2:
                for name in needed:
                    if (count := names.count(_fold(name))) != 1:
                        amount = "more than one" if count else "no"
                        raise ValueError(f"The file has {amount} column '{name}'.")
                return number, delimiter, [names.index(_fold(name)) for name in needed]
    raise ValueError(f"This is not a file of decisions: it lacks the columns {', '.join(needed)}.")


class _Spelling:
    """Puts right the letter case and spaces of a target's name and classes."""

    def __init__(self, target: DiscreteVariable | None) -> None:
        self._target = target.name if target else ""
        self._exact = set(target.values if target else ())
        self._folded: dict[str, str | None] = {}
        for name in self._exact:
            self._folded[_fold(name)] = None if _fold(name) in self._folded else name

    def mend(self, record: Record) -> Record:
        if _fold(record.target) != _fold(self._target):
            return record
        old, new = self._class(record.old), self._class(record.new)
        return record._replace(target=self._target, old=old, new=new)

    def _class(self, name: str) -> str:
        return name if name in self._exact else self._folded.get(_fold(name)) or name


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


def _guard(text: str) -> str:
    return f"'{text}" if _FRAGILE.match(text) else to_cell(text)


def _unguard(cell: str) -> str:
    return cell.strip().removeprefix("'")
