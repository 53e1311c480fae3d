"""Parsing rule text into statements. Names are not looked up here."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput

from orangecontrib.rules.core import lexicon
from orangecontrib.rules.core.progress import SILENT, Progress

MAX_CHARACTERS = 100_000_000
MAX_NESTING = 32
MAX_STATEMENT_WORDS = 100_000

_WORDING = {
    "BARE": "a name or number", "OPERATOR": "a comparison such as = or >",
    "THEN": "THEN", "_AND": "AND", "_OR": "OR", "IF": "IF", "ELSE": "ELSE",
    "RPAR": "')'", "RBRACE": "'}'", "RSQB": "']'", "COLON": "':'", "_FAVOURS": "FAVOURS",
}


class RuleTextError(ValueError):
    """A fault in rule text. `line` and `column` count from 1; `length` is the word's."""

    def __init__(
        self, reason: str, line: int = 1, column: int = 1, length: int = 0, suggestion: str = ""
    ) -> None:
        super().__init__(reason, line, column, length, suggestion)
        self.reason, self.line, self.column = reason, line, column
        self.length, self.suggestion = length, suggestion

    @classmethod
    def at(cls, word: Any, reason: str, suggestion: str = "") -> "RuleTextError":
        return cls(reason, word.line, word.column, len(word), suggestion)

    def __str__(self) -> str:
        hint = f" Did you mean '{self.suggestion}'?" if self.suggestion else ""
        return f"Line {self.line}: {self.reason}{hint}"


class Node(NamedTuple):
    """A production of `rules.lark` with its nodes and tokens; None for an absent option."""

    kind: str
    parts: list[Any]


# Statements are handed over as they end, so that a long text is never held as a tree.
_receiver: ContextVar[Callable[[Node], None]] = ContextVar("receiver")


class _Builder(Transformer):
    def __default__(self, kind: str, parts: list[Any], _meta: Any) -> Any:
        if kind.startswith("__"):  # lark's own repetitions, which it splices into their parent
            return super().__default__(kind, parts, _meta)
        return Node(str(kind), parts)

    def statement(self, parts: list[Node]) -> None:
        _receiver.get()(parts[0])

    def start(self, _: list[Any]) -> None:
        return None


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("rules.lark").read_text(encoding="utf-8")
    patterns = lexicon.KEYWORDS | {
        "OPERATOR": lexicon.OPERATOR,
        "BARE": lexicon.BARE,
        "QUOTED": lexicon.QUOTED,
    }
    # Lark unescapes a grammar's patterns, so they are put in afterwards, earlier ones first.
    terminals = "".join(f"{name}.{99 - i}: /{name}/\n" for i, name in enumerate(patterns))

    def define(terminal: Any) -> None:
        terminal.pattern.value = patterns.get(terminal.name, terminal.pattern.value)

    return Lark(grammar + terminals, parser="lalr", transformer=_Builder(), edit_terminals=define)


def parse(text: str, receive: Callable[[Node], None], progress: Progress = SILENT) -> None:
    """Hand each statement to `receive`. Positions count every kind of line end as one character."""
    if len(text) > MAX_CHARACTERS:
        raise RuleTextError(f"The text is longer than {MAX_CHARACTERS:,} characters.")
    text = re.sub("\r\n?|[\u2028\u2029]", "\n", text)
    parser = _parser().parse_interactive(text)
    depth = length = 0
    last: Any = None

    def receive_statement(statement: Node) -> None:
        nonlocal length
        length = 0
        progress(last.start_pos / len(text))
        receive(statement)

    reset = _receiver.set(receive_statement)
    try:
        for last in parser.iter_parse():
            depth += (last.type == "LPAR") - (last.type == "RPAR")
            length += 1
            if depth > MAX_NESTING:
                raise RuleTextError.at(last, f"Brackets nest more than {MAX_NESTING} deep.")
            if length > MAX_STATEMENT_WORDS:
                raise RuleTextError.at(last, f"A rule has over {MAX_STATEMENT_WORDS:,} words.")
        parser.feed_eof(last)
    except UnexpectedInput as error:
        raise _described(error, text, last, parser.accepts()) from None
    finally:
        _receiver.reset(reset)


def _described(error: Any, text: str, last: Token | None, accepted: set[str]) -> RuleTextError:
    expected = " or ".join(words for name, words in _WORDING.items() if name in accepted)
    expected = f"Expected {expected or 'an opening bracket'}"
    if getattr(getattr(error, "token", None), "type", "") == "$END":
        return RuleTextError.at(last, f"The text ends too soon. {expected}.")
    word = text[error.pos_in_stream : error.pos_in_stream + 40].split()[0]
    if word[0] in "\"'“„‘" and not re.compile(lexicon.QUOTED).match(text, error.pos_in_stream):
        reason = "This quote is not closed on its line."
    else:
        reason = f"{expected}, not '{word}'."
        if last is not None and last.type in ("BARE", "IN") and last.line == error.line:
            reason += " If that is part of a name, put the name in quotes."
    return RuleTextError(reason, error.line, error.column, len(word))
