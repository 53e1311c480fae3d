"""Rules as text that `reading` turns back into the same model."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from Orange.data import Domain

from orangecontrib.rules.core.conditions import (
    LOWER_BOUNDS,
    MIRRORED,
    UPPER_BOUNDS,
    AnyOf,
    Condition,
    Op,
    Term,
    Tune,
)
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.language.lexicon import (
    FORMAT_VERSION,
    name_text,
    number_text,
    value_text,
)
from orangecontrib.rules.core.model import spread
from orangecontrib.rules.core.rules import Rule

if TYPE_CHECKING:
    from orangecontrib.rules.core.model import RuleModel

_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}


@dataclass(frozen=True)
class Printer:
    """Writes terms. With `display`, names have no quotes and signs are typeset: for views only."""

    domain: Domain
    display: bool = False

    def terms(self, terms: Sequence[Term]) -> str:
        if len(terms) == 1 and isinstance(terms[0], AnyOf):
            return self._either(terms[0])
        return " AND ".join(self.phrases(terms)) or "TRUE"

    def phrases(self, terms: Sequence[Term]) -> list[str]:
        """One phrase a term, except that a lower bound and the upper one after it share one."""
        phrases, position = [], 0
        while position < len(terms):
            term, *following = terms[position : position + 2]
            if isinstance(term, AnyOf):
                phrases.append(f"({self._either(term)})")
            elif following and _closes_range(term, following[0]):
                opening = f"{self._bound(term)} {self._sign(MIRRORED[term.op])}"
                phrases.append(f"{opening} {self.phrases(following)[0]}")
                position += 1
            else:
                phrases.append(f"{self.name(term.column)} {self._test(term)}")
            position += 1
        return phrases

    def outcome(self, target: str) -> str:
        return f"{self.name(self.domain.class_var.name)} = {self.name(target, is_value=True)}"

    def name(self, name: str, is_value: bool = False) -> str:
        return name if self.display else name_text(name, is_value)

    def _either(self, choice: AnyOf) -> str:
        alternatives = (self.phrases(terms) or ["TRUE"] for terms in choice.alternatives)
        return " OR ".join(" AND ".join(phrases) for phrases in alternatives) or "FALSE"

    def _test(self, condition: Condition) -> str:
        if condition.op in (Op.MISSING, Op.KNOWN):
            return condition.op
        if condition.op not in (Op.IN, Op.NOT_IN):
            return f"{self._sign(condition.op)} {self._bound(condition)}"
        names = [self.name(value, is_value=True) for value in condition.value]
        if len(names) == 1:
            return f"{self._sign(Op.EQ if condition.op == Op.IN else Op.NE)} {names[0]}"
        return f"{condition.op} ({', '.join(names)})"

    def _bound(self, condition: Condition) -> str:
        variable, value = self.domain[condition.column], condition.value
        if isinstance(value, Tune):
            return f"tune({value_text(value.low, variable)}, {value_text(value.high, variable)})"
        return value_text(value, variable)

    def _sign(self, op: Op) -> str:
        return _SIGNS.get(op, op) if self.display else op


def _closes_range(lower: Condition, upper: Term) -> bool:
    return (
        isinstance(upper, Condition)
        and lower.column == upper.column
        and lower.op in LOWER_BOUNDS
        and upper.op in UPPER_BOUNDS
    )


def model_text(model: "RuleModel") -> str:
    shown = model.in_original_units()
    rules = rule_lines(shown, range(len(shown.rules) + 1))
    return "\n".join([*header_lines(model), "", *rules, ""])


def rule_lines(model: "RuleModel", indices: Iterable[int]) -> Iterator[str]:
    """The chosen rules, a line each. The index after the last rule is the default's."""
    printer = Printer(model.domain)
    classes = [name_text(name, is_value=True) for name in model.rules.classes]
    opening = "IF"
    for index in indices:
        if index == len(model.rules):
            rule, line = model.default, "ELSE"
        else:
            rule = model.rules[index]
            line = f"{opening} {printer.terms(rule.conditions)} THEN"
        counts = _table(classes, rule.counts) if any(rule.counts) else ""
        parts = line, printer.outcome(rule.target), *_remarks(rule, model.decision), counts
        yield " ".join(parts).rstrip()
        if model.decision == Decision.FIRST_MATCH:
            opening = "ELSE IF"


def _remarks(rule: Rule, decision: Decision) -> Iterator[str]:
    if decision == Decision.POINTS:
        yield f"({'+' if rule.weight >= 0 else ''}{number_text(rule.weight)} points)"
    elif decision == Decision.VOTE and rule.weight != 1:
        yield f"(weight {number_text(rule.weight)})"
    if rule.expert:
        yield "(expert)"


def header_lines(given: "RuleModel") -> Iterator[str]:
    """All that stands above the rules of `given.in_original_units()`."""
    model = given.in_original_units()
    classes = [name_text(name, is_value=True) for name in model.rules.classes]
    yield f"# {model.decision.sentence}"
    if model.rules.counts.any():
        yield "# Brackets count training rows by class. They are not an estimate for new rows."
    if model.arbiter is not None:
        yield f"# Not part of this text: {model.arbiter.description}"
    yield f"FORMAT {FORMAT_VERSION}"
    yield f"DECIDE BY {model.decision}"
    if model is not given:
        yield "UNITS original"
    if any(model.prior):
        yield f"TRAINING ROWS {_table(classes, model.prior)}"
    if model.decision == Decision.POINTS:
        yield f"STARTING POINTS {_table(classes, model.start, omit=-math.inf)}"
    elif any(model.smoothing):
        amount = max(model.smoothing)
        even = model.smoothing == spread(amount, model.prior)
        yield f"SMOOTHING {number_text(amount) if even else _table(classes, model.smoothing)}"
    if scaled := [name for name in model.rules.columns if name in model.scales]:
        yield f"SCALES {_table(map(name_text, scaled), map(model.scales.get, scaled))}"


def _table(names: Iterable[str], numbers: Iterable[Any], omit: float = 0.0) -> str:
    entries = (f"{name}: {number_text(n)}" for name, n in zip(names, numbers) if n != omit)
    return f"[{', '.join(entries)}]"
