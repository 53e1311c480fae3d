"""Turning parsed words and tests into columns, values and terms of a domain."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from lark import Token
from Orange.data import Domain, Variable

from orangecontrib.rules.core.conditions import (
    LOWER_BOUNDS,
    MIRRORED,
    AnyOf,
    Condition,
    Op,
    Term,
    Tune,
    any_of,
)
from orangecontrib.rules.core.lexicon import read_value, unquote
from orangecontrib.rules.core.syntax import Node, RuleTextError

_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=", "is": "=", "is not": "!="}
_MAX_NAME_SHOWN = 80


def spelled(word: Token) -> str:
    return unquote(word) if word.type == "QUOTED" else " ".join(word.split())


def operator(word: Token) -> Op:
    spelling = spelled(word).lower()
    return Op(_SPELLINGS.get(spelling, spelling))


def _shown(word: Token) -> str:
    return spelled(word)[:_MAX_NAME_SHOWN]


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


class Names:
    """Finds a name as it is spelled or, if only one fits, whatever its case and spacing."""

    def __init__(self, names: Iterable[str], complaint: str) -> None:
        self._exact = set(names)
        self._complaint = complaint
        self._loose: dict[str, list[str]] = {}

    def fitting(self, spelling: str) -> list[str]:
        if spelling in self._exact:
            return [spelling]
        if not self._loose:
            for name in sorted(self._exact):
                self._loose.setdefault(_loosely(name), []).append(name)
        return self._loose.get(_loosely(spelling), [])

    def find(self, word: Token) -> str:
        fitting = self.fitting(spelled(word))
        if len(fitting) > 1:
            raise RuleTextError.at(word, f"'{_shown(word)}' could be any of {fitting}.")
        if not fitting:
            nearest = difflib.get_close_matches(_loosely(_shown(word)), self._loose, n=1)
            suggestion = self._loose[nearest[0]][0] if nearest else ""
            raise RuleTextError.at(word, f"{self._complaint} '{_shown(word)}'.", suggestion)
        return fitting[0]


def number(word: Token, variable: Variable | None = None) -> float:
    value = read_value(spelled(word), variable)
    if value is not None:
        return value
    if re.fullmatch(r"[-+−]?[\d.]*\d,\d[\d,.eE+-]*", spelled(word)):
        reason = (
            f"'{_shown(word)}' may have a decimal comma. Write a decimal point, no thousands "
            "separator, and a space after a comma between two numbers."
        )
    elif variable is not None and variable.is_time:
        reason = f"'{_shown(word)}' is not a date such as 2024-01-31 or 2024-01-31 14:30."
    else:
        reason = f"'{_shown(word)}' is not a number."
    raise RuleTextError.at(word, reason)


def _split_at_commas(word: Token) -> list[Token]:
    return [Token.new_borrow_pos(word.type, part, word) for part in word.split(",")]


class Resolver:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._columns = Names((v.name for v in domain.attributes), "There is no column")
        self._values: dict[str, Names] = {}

    def column(self, word: Any) -> Variable:
        if isinstance(word, Node):
            raise RuleTextError.at(word.parts[0], "A column must stand here.")
        name = spelled(word)
        if name in self.domain and not self._columns.fitting(name):
            role = "the target" if self.domain[name] in self.domain.class_vars else "a meta column"
            raise RuleTextError.at(word, f"'{name}' is {role}; rules can test only features.")
        return self.domain[self._columns.find(word)]

    def category(self, word: Token, variable: Variable) -> str:
        return self._names(variable).find(word)

    def target(self, first: Token, sign: Token | None, second: Token | None) -> str:
        """The class in `target = class`, or in just `class`."""
        variable = self.domain.class_var
        if sign is None or second is None:
            return self.category(first, variable)
        Names([variable.name], f"The target is '{variable.name}', not").find(first)
        if operator(sign) != Op.EQ:
            raise RuleTextError.at(sign, "A rule names its class with '='.")
        return self.category(second, variable)

    def terms(self, test: Node) -> tuple[Term, ...]:
        return getattr(self, f"_{test.kind}")(*test.parts)

    def _names(self, variable: Variable) -> Names:
        if variable.name not in self._values:
            self._values[variable.name] = Names(variable.values, f"'{variable.name}' has no value")
        return self._values[variable.name]

    def _either(self, *alternatives: Node) -> tuple[Term, ...]:
        return any_of(map(self.terms, alternatives))

    def _all(self, *tests: Node) -> tuple[Term, ...]:
        return tuple(term for test in tests for term in self.terms(test))

    def _constant(self, word: Any) -> tuple[Term, ...]:
        if isinstance(word, Token) and word.lower() in ("true", "false"):
            return () if word.lower() == "true" else (AnyOf(()),)
        name = self.column(word).name
        raise RuleTextError.at(word, f"'{name}' needs a comparison, such as = or >.")

    def _missing(self, word: Any, test: Token) -> tuple[Term, ...]:
        known = bool({"not", "known"} & set(test.lower().split()))
        return (Condition(self.column(word).name, Op.KNOWN if known else Op.MISSING),)

    def _comparison(self, left: Any, sign: Token, right: Any) -> tuple[Term, ...]:
        op = operator(sign)
        if not self._is_column(left) and self._is_column(right):
            left, op, right = right, MIRRORED.get(op, op), left
        return (self._condition(self.column(left), op, sign, right),)

    def _between(self, low: Any, a: Token, word: Any, b: Token, high: Any) -> tuple[Term, ...]:
        first, second = operator(a), operator(b)
        if not {first, second} <= set(MIRRORED) or (first in LOWER_BOUNDS) != (
            second in LOWER_BOUNDS
        ):
            raise RuleTextError.at(b, "Write a range as 2 < x <= 5, and join tests with AND.")
        variable = self.column(word)
        bounds = (
            self._condition(variable, MIRRORED[first], a, low),
            self._condition(variable, second, b, high),
        )
        return bounds[::-1] if second in LOWER_BOUNDS else bounds

    def _membership(self, word: Any, sign: Token, listed: Node | None) -> tuple[Term, ...]:
        variable, negated = self.column(word), "not" in sign.lower()
        words = listed.parts if listed else []
        if variable.is_discrete:
            names = self._names(variable)
            values = {
                names.find(part)
                for w in words
                for part in ([w] if w.type == "QUOTED" or names.fitting(w) else _split_at_commas(w))
            }
            op = Op.NOT_IN if negated else Op.IN
            return (Condition(variable.name, op, tuple(sorted(values))),)
        numbers = [number(w, variable) for w in words]
        if negated:
            differs = tuple(Condition(variable.name, Op.NE, n) for n in numbers)
            return differs or (Condition(variable.name, Op.KNOWN),)
        return any_of((Condition(variable.name, Op.EQ, n),) for n in numbers)

    def _is_column(self, word: Any) -> bool:
        return isinstance(word, Token) and bool(self._columns.fitting(spelled(word)))

    def _condition(self, variable: Variable, op: Op, sign: Token, value: Any) -> Condition:
        if variable.is_discrete:
            if op in MIRRORED or isinstance(value, Node):
                reason = f"'{variable.name}' is categorical: compare it with =, != or in (...)."
                raise RuleTextError.at(sign, reason)
            category = self.category(value, variable)
            return Condition(variable.name, Op.IN if op == Op.EQ else Op.NOT_IN, (category,))
        if isinstance(value, Node):
            return Condition(variable.name, op, self._tune(variable, op, *value.parts))
        return Condition(variable.name, op, number(value, variable))

    def _tune(self, variable: Variable, op: Op, keyword: Token, listed: Node) -> Tune:
        words = listed.parts
        if len(words) == 1 and words[0].count(",") == 1:  # two numbers are due, so no decimal comma
            words = _split_at_commas(words[0])
        ends = [number(word, variable) for word in words]
        if op not in MIRRORED:
            raise RuleTextError.at(keyword, "Only thresholds of <, <=, > and >= can be tuned.")
        if len(ends) != 2 or ends[0] > ends[1]:
            raise RuleTextError.at(keyword, "Write tune(low, high), with the lower number first.")
        return Tune(ends[0], ends[1], keyword.start_pos or 0)
