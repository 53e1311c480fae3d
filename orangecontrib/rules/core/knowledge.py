"""What an expert tells a learner before it learns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from Orange.data import Domain

from orangecontrib.rules.core.rules import Rule


@dataclass(frozen=True)
class Knowledge:
    """Columns and classes are named, so the same knowledge fits every fold of the data.

    rules:      kept as they are; the learner adds the rest
    never:      columns that no learned rule may test
    prefer:     columns that win when others are about as good
    cuts:       by column, the only thresholds allowed (as `<=` and `>`)
    directions: by column, the only class that higher values may speak for. So `x > t` stands
                only in rules for that class, and `x <= t` only in rules for the others.
    """

    rules: tuple[Rule, ...] = ()
    never: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    directions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_text(cls, text: str, domain: Domain) -> "Knowledge":
        from orangecontrib.rules.core.reading import read_rules

        return read_rules(text, domain).knowledge()

    def __bool__(self) -> bool:
        return any((self.rules, self.never, self.prefer, self.cuts, self.directions))
