"""What an expert tells a learner before it learns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from Orange.data import Domain, Variable

from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.core.units import is_rescaled, original_domain


@dataclass(frozen=True)
class Knowledge:
    """Columns and classes are named, so the same knowledge fits every fold of the data.

    rules:      kept as they are; the learner adds the rest
    never:      columns that no learned rule may test
    prefer:     columns that win when others are about as good
    cuts:       by column, the only thresholds allowed (as `<=` and `>`)
    directions: by column, the only class that higher values may speak for. So `x > t` stands
                only in rules for that class, and `x <= t` only in rules for the others.
    rescaled:   the normalized or discretized columns that it was written for. For all others,
                its numbers are in the original units, whatever a learner's preprocessors do.
    """

    rules: tuple[Rule, ...] = ()
    never: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    directions: Mapping[str, str] = field(default_factory=dict)
    rescaled: tuple[Variable, ...] = ()

    @classmethod
    def from_text(cls, text: str, domain: Domain) -> "Knowledge":
        from orangecontrib.rules.core.language.reading import read_rules

        return read_rules(text, domain).knowledge()

    def in_units_of(self, domain: Domain) -> "Knowledge":
        """The same knowledge for columns that have been normalized or discretized since."""
        named = {*self.cuts, *(name for rule in self.rules for name in rule.columns)}
        columns = [domain[name] for name in sorted(named) if name in domain]
        written_for = {variable.name: variable for variable in self.rescaled}
        for column in columns:
            if written_for.get(column.name, column) != column:
                raise ValueError(f"The knowledge was written for another scale of '{column.name}'.")
        rescaled = tuple(column for column in columns if is_rescaled(column))
        if len(columns) < len(named) or all(column.name in written_for for column in rescaled):
            return self
        from orangecontrib.rules.core.language.reading import RuleText

        given = Domain(columns, domain.class_vars)
        originals = original_domain(given).attributes
        known = Domain([written_for.get(v.name, v) for v in originals], domain.class_vars)
        moved = RuleText(given, known, list(self.rules), guidance=self).in_given_units()
        return replace(moved.guidance, rules=tuple(moved.rules), rescaled=rescaled)

    def __bool__(self) -> bool:
        return any((self.rules, self.never, self.prefer, self.cuts, self.directions))
