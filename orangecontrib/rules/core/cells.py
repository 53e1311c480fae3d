"""Text in spreadsheet cells, which must not be taken for a formula."""

import re

# Apostrophes in front count too, so that a reader can tell the guard from the text.
_FORMULA = re.compile(r"'*+(?:[\t\r\n]|\s*+[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[-+](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def to_cell(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet could run it."""
    return f"'{text}" if _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
