"""Rules in words for views, quickly enough for a whole pool."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from orangecontrib.rules.core.conditions import AnyOf
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.printing import Printer


class Phrase(NamedTuple):
    text: str
    terms: tuple[int, ...]  # numbers in `RuleTable.terms`; a range has two


class Phrasebook:
    """Each distinct phrase is printed once. The index after the last rule is the default's."""

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self.printer = Printer(model.domain, display=True)
        self._columns = [
            number if isinstance(term, AnyOf) else term.column
            for number, term in enumerate(model.rules.terms)
        ]
        self._printed: dict[tuple[int, ...], Phrase | None] = {}

    def phrases(self, index: int) -> list[Phrase]:
        rules = self.model.rules
        if index == len(rules):
            return []
        members = rules.members[rules.starts[index] : rules.starts[index + 1]].tolist()
        if len(members) == 1:  # an OR on its own needs no brackets
            return [Phrase(self.printer.terms([rules.terms[members[0]]]), (members[0],))]
        return list(self._join(members))

    def opening(self, index: int) -> str:
        if index == len(self.model.rules):
            return "ELSE" if index else "ALWAYS"
        return "ELSE IF" if index and self.model.decision == Decision.FIRST_MATCH else "IF"

    def conditions(self, index: int) -> str:
        if index == len(self.model.rules):
            return "no rule matches" if index else ""
        return " AND ".join([phrase.text for phrase in self.phrases(index)]) or "TRUE"

    @cached_property
    def all_conditions(self) -> list[str]:
        return [self.conditions(index) for index in range(len(self.model.rules) + 1)]

    def _join(self, members: list[int]) -> Iterator[Phrase]:
        position, last = 0, len(members) - 1
        while position <= last:
            term, phrase = members[position], None
            if position < last and self._columns[term] == self._columns[members[position + 1]]:
                phrase = self._phrase((term, members[position + 1]))
            phrase = phrase or self._phrase((term,))
            assert phrase is not None
            yield phrase
            position += len(phrase.terms)

    def _phrase(self, numbers: tuple[int, ...]) -> Phrase | None:
        """None if the terms do not share a phrase."""
        if numbers not in self._printed:
            texts = self.printer.phrases([self.model.rules.terms[number] for number in numbers])
            self._printed[numbers] = Phrase(texts[0], numbers) if len(texts) == 1 else None
        return self._printed[numbers]


def amount_text(amount: float, signed: bool = False) -> str:
    """A count, weight or sum of points, to about three digits."""
    decimals = 0 if abs(amount) >= 1000 else 1 if abs(amount) >= 20 else 2
    if 0 < abs(amount) < 0.1:
        text = f"{amount:.2g}"
    else:
        text = f"{amount + 0.0:,.{decimals}f}"
        text = text.rstrip("0").rstrip(".") if decimals else text
    return "−" + text[1:] if amount < 0 else "+" * signed + text


def quoted(name: str) -> str:
    """A class in a sentence, where one named 0 or "no" would be misread."""
    return f"“{name}”"


def counted(number: float, noun: str) -> str:
    return f"{amount_text(number)} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], total: int = 0) -> str:
    """As in "a, b and c", or if there are `total` of them, "a, b, c and 4 more"."""
    names = [*names, f"{total - len(names):,} more"] if total > len(names) else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
