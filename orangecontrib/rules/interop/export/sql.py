"""One SELECT: a chain of steps that read the columns, apply the rules and give the result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

import orangecontrib.rules.interop.export.sql_values as sql
from orangecontrib.rules.core.conditions import AnyOf, Op, Term
from orangecontrib.rules.core.decision import TIE, Decision
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.interop.export.columns import ExportError, InputColumn, unused_prefix
from orangecontrib.rules.interop.export.plan import (
    BLANK,
    DEFAULT,
    Gap,
    Plan,
    WeightedSum,
    stray_key,
)
from orangecontrib.rules.interop.export.sql_dialects import PORTABLE, Dialect, dialect_named
from orangecontrib.rules.interop.export.writer import EXPORT_VERSION, Writer, infix

_INLINE_NESTING = 5  # of ORs; SQLite's parser overflows at about a dozen
_MOST_COLUMNS = 400  # of rules or distances in a step; databases allow about 1,600 in all
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts longer ones
_PROBABILITY_DIGITS = 10
_NEW_LINE = "\n      "


class _Query(Writer):
    def __init__(self, plan: Plan, table: str, dialect: Dialect) -> None:
        super().__init__(plan)
        self._dialect, self._name, self._string = (
            dialect,
            cache(dialect.identifier),
            cache(dialect.string),
        )
        self._prefix = unused_prefix([*plan.columns, table], "_")
        self._source = dialect.table(table)
        self._steps: list[str] = []
        self._parts: dict[Term, str] = {}
        self._aliases = {name: f"{self._prefix} {name}" for name in plan.columns}
        for number, (name, alias) in enumerate(self._aliases.items(), 1):
            if len(alias.encode()) > _LONGEST_NAME:
                self._aliases[name] = f"{self._prefix}column {number}"
        # DuckDB loses the order of rows in the subquery that finds the nearest rule.
        self._numbers_rows = plan.guesses and dialect is PORTABLE

    def compare(self, column: InputColumn, op: Op, value: float) -> str:
        return f"{self._value(column.name)} {'<>' if op == Op.NE else op} {sql.threshold(value)}"

    def among(self, column: InputColumn, categories: list[str]) -> str:
        listed = ", ".join(map(self._string, categories))
        test = f"= {listed}" if len(categories) == 1 else f"IN ({listed})"
        return f"{self._value(column.name)} {test}"

    def known(self, column: InputColumn, wanted: bool) -> str:
        return f"{self._value(column.name)} IS {'NOT ' * wanted}NULL"

    def join(self, parts: list[str], every: bool) -> str:
        return infix(parts, " AND " if every else " OR ") if parts else f"1 = {every:d}"

    def term(self, term: Term) -> str:
        if _nesting([term]) <= _INLINE_NESTING:
            return super().term(term)
        if term not in self._parts:  # once, since Spark resolves only so many steps
            met = _case([(super().term(term), 1)], 0)
            name = self._parts[term] = f"part {len(self._steps)}"
            self._step(name, {self._own(name): met})
        return f"{self._own(self._parts[term])} = 1"

    def text(self) -> str:
        plan = self.plan
        self._read_columns()
        if plan.numbers is not None:
            results = self._numbers(plan.numbers.floor)
        else:
            results = self._summed() if plan.sums and plan.order else self._picked()
        self._step("scored", {self._name(key): results[key] for key in results}, fence=False)
        head = [
            f"Rules from Orange3-Rules ({self._dialect.title}, export format {EXPORT_VERSION}).",
            *plan.remarks(),
            f"Columns of the result that start with {self._prefix} are steps on the way.",
        ]
        order = f" ORDER BY {self._own('row')}" * self._numbers_rows
        steps = ",\n".join(self._steps)
        comments = "".join(f"-- {line}\n" for line in head)
        return f"{comments}WITH {steps}\nSELECT * FROM {self._source}{order}\n"

    def _own(self, name: str) -> str:
        return self._name(self._prefix + name)

    def _value(self, column: str) -> str:
        return self._name(self._aliases[column])

    def _step(self, name: str, columns: Mapping[str, str], fence: bool = True) -> None:
        """New columns come first, so that they win over those of the same name in the table."""
        lines = [f"    {expression} AS {label}," for label, expression in columns.items()]
        ending = f"    d.*\n  FROM {self._source} AS d {self._dialect.fence * fence}".rstrip()
        self._source = self._own(name)
        self._steps.append("\n".join([f"{self._source} AS (", "  SELECT", *lines, ending, ")"]))

    def _named(self, step: str, stem: str, expressions: dict[int, str]) -> dict[int, str]:
        """Each as a column of a new step, unless they are too many."""
        if len(expressions) > _MOST_COLUMNS:
            return expressions
        names = {number: self._own(f"{stem} {number}") for number in expressions}
        self._step(step, dict(zip(names.values(), expressions.values())))
        return names

    def _read_columns(self) -> None:
        dialect, texts, values = self._dialect, {}, {}
        for number, (name, column) in enumerate(self.plan.columns.items(), 1):
            # Qualified, or SQLite would read the name of an absent column as a string.
            cell, text = f"d.{PORTABLE.identifier(name)}", f"{self._prefix}{number}"
            texts[self._name(text)] = dialect.translated(sql.text_of(column, cell))
            value = sql.value_of(column, cell, PORTABLE.identifier(text), dialect)
            values[self._value(name)] = dialect.translated(value)
        if self._numbers_rows:
            values[self._own("row")] = "ROW_NUMBER() OVER ()"
        for name, columns in ("as text", texts), ("read", values):
            if columns:
                self._step(name, columns)

    def _unless_blank(self, cases: list[tuple[str, object]], otherwise: object) -> str:
        blank = [(self.terms(self.plan.blank), BLANK)] if self.plan.blank else []
        return _case([*blank, *cases], otherwise)

    def _numbers(self, floor: float) -> dict[str, str]:
        plan, own, results = self.plan, self._own, {}
        fixed = {key: sql.number(number) for key, number in plan.fixed_numbers().items()}
        if plan.sums and plan.order:
            self._add_totals()
            total = own("total 1")
            if plan.model.decision == Decision.VOTE:
                total += f" / {own('matches')}"
            number = _case(((f"{own('outcome')} = {key}", x) for key, x in fixed.items()), total)
        else:
            number = _lookup(key := self._add_deciding_rule(), fixed)
            results = {} if plan.sums else {"rule": f"CASE WHEN {key} >= 0 THEN {key} END"}
        self._step("predicted", {own("number"): self._as_double(number)})
        prediction = _at_least(own("number"), floor)
        ends = zip(("range lower", "range upper"), map(sql.number, plan.model.error_range))
        ranges = {name: _at_least(f"{prediction} + {error}", floor) for name, error in ends}
        return {"prediction": prediction} | ranges | results

    def _add_deciding_rule(self) -> str:
        plan, key = self.plan, self._own("rule")
        cases: list[tuple[str, object]] = [(test, rule) for rule, test in self.rules().items()]
        otherwise = self._nearest() if plan.guesses else DEFAULT
        self._step("decided", {key: self._unless_blank(cases, otherwise)})
        return key

    def _picked(self) -> dict[str, str]:
        plan, key = self.plan, self._add_deciding_rule()
        outcomes = plan.fixed_outcomes()
        classes = {k: self._string(plan.classes[o.target]) for k, o in outcomes.items()}
        results = {"prediction": _lookup(key, classes)}
        written = cache(_probability)  # with many classes, most are the same
        by_class = zip(*(outcome.probabilities for outcome in outcomes.values()))
        for name, probabilities in zip(_probability_names(plan.classes), by_class):
            shares = dict(zip(outcomes, map(written, probabilities)))
            results[name] = self._as_double(_lookup(key, shares))
        strays = f" WHEN {key} < {BLANK} THEN {BLANK} - {key}" * plan.guesses
        rule = f"CASE WHEN {key} >= 0 THEN {key}{strays} END"
        return results if plan.sums else results | {"rule": rule}

    def _as_double(self, expression: str) -> str:
        is_decimal = self._dialect.name == "postgres"  # there even 1e0 is
        return f"CAST({expression} AS DOUBLE PRECISION)" if is_decimal else expression

    def _nearest(self) -> str:
        gaps = [list(map(self._gap, parts)) for parts in self.plan.gaps]
        sums = {
            rule: _sum(gap for member in members for gap in gaps[member])
            for rule, members in self.plan.members()
        }
        if self._dialect.has_regexp:
            distances, least = self._named("distances", "distance", sums), self._own("least")
            self._step("nearest", {least: f"LEAST({', '.join(distances.values())}, 1e300)"})
            cases = ((f"{d} <= {least} + {TIE}", stray_key(r)) for r, d in distances.items())
            return _case(cases, "NULL")
        rows = [f"({at}, {stray_key(rule)}, {sums[rule]})" for at, rule in enumerate(sums)]
        table, place, outcome, distance = map(self._own, ("gaps", "place", "key", "distance"))
        lines = [
            f"(WITH {table}({place}, {outcome}, {distance}) AS (VALUES",
            f",{_NEW_LINE}".join(rows) + ")",
            f"SELECT {outcome} FROM {table}",
            f"ORDER BY {distance} > MIN({distance}) OVER () + {TIE}, {place} LIMIT 1)",
        ]
        return _NEW_LINE.join(lines)

    def _gap(self, gap: Gap) -> str:
        cases = f"WHEN {self.terms(gap.terms)} THEN 0e0"
        if ramp := gap.ramp:
            size = f"ABS({self._value(ramp.column)} - {sql.threshold(ramp.bound)})"
            scale = sql.number(ramp.scale)
            cases += f" WHEN {size} < {scale} THEN {size} / {scale} WHEN {size} >= {scale} THEN 1e0"
        return f"CASE {cases} ELSE {sql.number(gap.amount)} END"

    def _summed(self) -> dict[str, str]:
        plan, own = self.plan, self._own
        self._add_totals()
        totals = [own(f"total {target + 1}") for target in plan.contenders]
        beats_rest = [
            (infix([f"{total} >= {other}" for other in totals[index + 1 :]], " AND "), total)
            for index, total in enumerate(totals[:-1])
        ]
        self._step("ranked", {own("best"): _case(beats_rest, totals[-1])})
        best, voting = own("best"), plan.model.decision == Decision.VOTE
        floor = f"{best} * (1 - {TIE})" if voting else f"{best} - {TIE}"
        tops = [f"{total} >= {floor}" for total in totals]
        odds = {
            own(f"odds {target + 1}"): f"CASE WHEN {top} THEN 1e0 ELSE "
            + (f"{total} / {best} END" if voting else f"{self._exp(f'{total} - {best}')} END")
            for target, total, top in zip(plan.contenders, totals, tops)
        }
        self._step("weighed", odds)
        self._step("added", {own("all odds"): infix(list(odds), " + ")})

        fixed = [(f"{own('outcome')} = {key}", o) for key, o in plan.fixed_outcomes().items()]
        cases = [(test, self._string(plan.classes[outcome.target])) for test, outcome in fixed]
        shares = {
            target: f"{own(f'odds {target + 1}')} / {own('all odds')}" for target in plan.contenders
        }
        winners = list(zip(tops, plan.contenders))
        if plan.choices:
            winners = [(self._all_reached(tests, shares), k) for k, tests in plan.choices]
        cases += [(test, self._string(plan.classes[target])) for test, target in winners]
        results = {"prediction": _case(cases, "NULL")}
        for target, name in enumerate(_probability_names(plan.classes)):
            share = shares.get(target, "0e0")
            results[name] = _case(
                ((t, _probability(o.probabilities[target])) for t, o in fixed), share
            )
        return results

    def _all_reached(self, tests: list[WeightedSum], shares: dict[int, str]) -> str:
        sums = ((f"{sql.number(f)} * {shares[k]}" for k, f in t if k in shares) for t in tests)
        return self.joined([f"{_sum(parts)} >= -{TIE}" for parts in sums], every=True)

    def _exp(self, power: str) -> str:
        is_strict = self._dialect.name == "postgres"  # an underflow is an error there
        return f"EXP(GREATEST({power}, -700))" if is_strict else f"EXP({power})"

    def _factor(self, rule: int) -> str:
        if (term := self.plan.slopes.get(rule)) is None:
            return ""
        value, slope = self._value(term.column), term.value
        low, high, zero, per = map(sql.number, slope[:4])
        unknown = sql.number(float(slope.factors(np.array(np.nan))) * slope.per)
        ends = (
            f"WHEN {value} < {low} THEN {low} - {zero} WHEN {value} > {high} THEN {high} - {zero}"
        )
        return (
            f" * CASE WHEN {value} IS NULL THEN {unknown} {ends} ELSE {value} - {zero} END / {per}"
        )

    def _add_totals(self) -> None:
        plan, own = self.plan, self._own
        tests = {rule: f"CASE WHEN {test} THEN 1 ELSE 0 END" for rule, test in self.rules().items()}
        met = self._named("matched", "rule", tests)

        def amounts(addends: list[tuple[int, float]]) -> list[str]:
            plan.progress(1)
            return [f"{sql.number(amount)} * {met[r]}{self._factor(r)}" for r, amount in addends]

        any_met = infix(list(met.values()), " + ")
        counted = {own("outcome"): self._unless_blank([(f"{any_met} > 0", 1)], DEFAULT)}
        if plan.numbers is not None:
            counted[own("matches")] = any_met
        if plan.shared:
            self._step("counted", counted | {own("votes"): _sum(amounts(plan.shared))})
        totals = {}
        for target in plan.contenders:
            parts = [sql.number(plan.decider.start[target]), *amounts(plan.addends(target))]
            if plan.shared:
                parts.append(f"{sql.number(plan.model.smoothing[target])} * {own('votes')}")
            totals[own(f"total {target + 1}")] = self._as_double(_sum(parts))
        self._step("summed", totals if plan.shared else totals | counted)


def sql_query(
    model: RuleModel, progress: Progress, table: str = "data", dialect: str | None = None
) -> str:
    chosen, plan = dialect_named(dialect), Plan(model, progress)
    _check_names(plan, chosen)
    return _Query(plan, table, chosen).text()


def _check_names(plan: Plan, dialect: Dialect) -> None:
    def as_read(name: str) -> bytes:
        if dialect.name == "postgres":
            return name.encode()[:_LONGEST_NAME]
        return name.lower().encode() if dialect.name == "spark" else name.encode().lower()

    used = {as_read(name): name for name in plan.columns}
    for name in [*plan.columns, *(variable.name for variable in plan.model.domain.attributes)]:
        if (other := used.get(as_read(name), name)) != name:
            cause = "cuts long names" if dialect.name == "postgres" else "ignores letter case"
            raise ExportError(
                f"SQL cannot tell the columns '{name}' and '{other}' apart, since it {cause}. "
                "Rename one with Edit Domain."
            )


def _at_least(value: str, floor: float) -> str:
    if floor == -np.inf:
        return value
    return f"CASE WHEN {value} < {sql.number(floor)} THEN {sql.number(floor)} ELSE {value} END"


def _probability(value: float) -> str:
    return sql.number(float(f"{value:.{_PROBABILITY_DIGITS}g}"))


def _nesting(terms: Iterable[Term]) -> int:
    choices = (choice for t in terms if isinstance(t, AnyOf) for choice in t.alternatives)
    return max((1 + _nesting(choice) for choice in choices), default=0)


def _probability_names(classes: tuple[str, ...]) -> list[str]:
    names = [f"P({name})" for name in classes]
    if any(len(name.encode()) > _LONGEST_NAME for name in names):
        return [f"P {number} ({name})" for number, name in enumerate(classes, 1)]
    distinct = len({name.lower() for name in names}) == len(names)
    return [name + f" {number}" * (not distinct) for number, name in enumerate(names, 1)]


def _case(cases: Iterable[tuple[str, object]], otherwise: object) -> str:
    lines = [f"WHEN {test} THEN {result}" for test, result in cases]
    return _NEW_LINE.join(["CASE", *lines, f"ELSE {otherwise} END"]) if lines else str(otherwise)


def _lookup(key: str, results: Mapping[int, str]) -> str:
    keys = defaultdict(list)
    for number, result in results.items():
        keys[result].append(str(number))
    *rare, commonest = sorted(keys, key=lambda result: len(keys[result]))
    tests = {r: f"IN ({', '.join(keys[r])})" if keys[r][1:] else f"= {keys[r][0]}" for r in rare}
    return _case(((f"{key} {tests[result]}", result) for result in rare), commonest)


def _sum(parts: Iterable[str]) -> str:
    return infix(list(parts) or ["0e0"], f"{_NEW_LINE}+ ")
