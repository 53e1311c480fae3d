"""Text in spreadsheet cells, which must not be taken for a formula."""

import re

# Apostrophes in front count too, so that text which starts with one comes back whole.
_FORMULA = re.compile(r"'*+(?:[\t\r\n]|\s*+[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[-+](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def to_cell(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet could run it."""
    return f"'{text}" if _needs_guard(text) else text


def from_cell(cell: str) -> str:
    """The inverse of `to_cell`, also where a spreadsheet has dropped the apostrophe."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def _needs_guard(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
