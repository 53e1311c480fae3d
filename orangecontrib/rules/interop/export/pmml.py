"""PMML 4.4. A flat `TreeModel` picks one rule; derived fields and a `RegressionModel` sum them.

`RuleSetModel` is not used: engines give no probabilities for it, and break its ties differently.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from xml.sax.saxutils import escape

import numpy as np

from orangecontrib.rules.core.conditions import Condition, Op
from orangecontrib.rules.core.decision import TIE, Decision
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.interop.export.columns import InputColumn, unused_prefix
from orangecontrib.rules.interop.export.plan import BLANK, DEFAULT, Gap, Outcome, Plan, stray_key
from orangecontrib.rules.interop.export.writer import EXPORT_VERSION, Writer, refuse_characters

# Engines break ties as they like, so the first of the tied classes gets this much more.
NUDGE = 1e-12

_OPERATORS = {
    Op.LE: "lessOrEqual",
    Op.LT: "lessThan",
    Op.GT: "greaterThan",
    Op.GE: "greaterOrEqual",
    Op.EQ: "equal",
    Op.NE: "notEqual",
}
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_NOT_IN_XML = "[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def _text(text: object) -> str:
    return escape(refuse_characters(str(text), _NOT_IN_XML, "PMML"), _ENTITIES)


def _tag(tag: str, /, *children: str, **attributes: object) -> str:
    opening = " ".join([tag, *(f'{key}="{_text(value)}"' for key, value in attributes.items())])
    return f"<{opening}>{''.join(children)}</{tag}>" if children else f"<{opening}/>"


def _block(tag: str, children: Iterable[str], /, **attributes: object) -> str:
    """A tag with a line for each child."""
    return _tag(tag, "\n", *(f"{child}\n" for child in children), **attributes)


def _simple(field: str, operator: str, **value: object) -> str:
    return _tag("SimplePredicate", field=field, operator=operator, **value)


def _apply(function: str, *arguments: str) -> str:
    return _tag("Apply", *arguments, function=function)


def _fold(function: str, arguments: list[str]) -> str:
    return _apply(function, *arguments) if len(arguments) > 1 else arguments[0]


def _field(name: str) -> str:
    return _tag("FieldRef", field=name)


def _number(value: float) -> str:
    return _tag("Constant", repr(float(value)).replace("inf", "INF"), dataType="double")


def _folded_name(plan: Plan, column: InputColumn) -> str:
    """Of the derived field that holds a categorical column trimmed and in lower case."""
    prefix = unused_prefix([*plan.columns, plan.model.domain.class_var.name], "_")
    return f"{prefix}text {list(plan.columns).index(column.name) + 1}"


def _spellings(plan: Plan, column: InputColumn, categories: Iterable[str]) -> list[tuple[str, str]]:
    """Fields, each with a text that stands there for one of the categories."""
    chosen = set(categories)
    fields = (column.name, column.exact), (_folded_name(plan, column), column.folded)
    return [(field, text) for field, texts in fields for text in texts if texts[text] in chosen]


def _at_least(value: str, floor: float) -> str:
    return value if floor == -math.inf else _apply("max", value, _number(floor))


ZERO, ONE = _number(0), _number(1)


def _is_one(indicator: str) -> str:
    return _apply("equal", indicator, ONE)


def _factor(term: Condition) -> str:
    slope, value = term.value, _field(term.column)
    inside = _apply("min", _apply("max", value, _number(slope.low)), _number(slope.high))
    factor = _apply("/", _apply("-", inside, _number(slope.zero)), _number(slope.per))
    return _apply(
        "if", _apply("isMissing", value), _number(slope.factors(np.array(np.nan))), factor
    )


class _Predicates(Writer):
    """Categories are compared one by one, since engines differ in how they unquote an `Array`."""

    def compare(self, column: InputColumn, op: Op, value: float) -> str:
        return _simple(column.name, _OPERATORS[op], value=repr(value))

    def among(self, column: InputColumn, categories: Iterable[str]) -> str:
        texts = _spellings(self.plan, column, categories)
        return self.joined([_simple(field, "equal", value=text) for field, text in texts], False)

    def known(self, column: InputColumn, wanted: bool) -> str:
        present = _simple(column.name, "isNotMissing" if wanted else "isMissing")
        if not column.variable.is_discrete:
            return present
        if wanted:
            return self.among(column, column.variable.values)
        texts = _spellings(self.plan, column, column.variable.values)
        unseen = [_simple(field, "notEqual", value=text) for field, text in texts]
        return self.join([present, self.joined(unseen, every=True)], every=False)

    def join(self, parts: list[str], every: bool) -> str:
        if not parts:
            return _tag(str(every))
        return _tag("CompoundPredicate", *parts, booleanOperator="and" if every else "or")


class _Indicators(Writer):
    """Expressions that are 1 or 0, and never missing. Each distinct test is a derived field."""

    def __init__(self, plan: Plan, prefix: str) -> None:
        super().__init__(plan)
        self.prefix = prefix
        self.fields: list[str] = []
        self._tests: dict[str, str] = {}

    def derive(self, name: str, expression: str) -> str:
        kind = {"optype": "continuous", "dataType": "double"}
        self.fields.append(_tag("DerivedField", expression, name=self.prefix + name, **kind))
        return _field(self.prefix + name)

    def compare(self, column: InputColumn, op: Op, value: float) -> str:
        test = _apply("if", _apply(_OPERATORS[op], _field(column.name), _number(value)), ONE, ZERO)
        return self._test(_apply("if", _apply("isMissing", _field(column.name)), ZERO, test))

    def among(self, column: InputColumn, categories: Iterable[str]) -> str:
        # Not `isIn`, whose constants engines trim.
        texts = _spellings(self.plan, column, categories)
        tests = [_tag("NormDiscrete", field=f, value=t, mapMissingTo=0) for f, t in texts]
        return self._test(self.joined(tests, every=False))

    def known(self, column: InputColumn, wanted: bool) -> str:
        present = _apply("if", _apply("isMissing", _field(column.name)), ZERO, ONE)
        if column.variable.is_discrete:
            present = self.among(column, column.variable.values)
        return present if wanted else _apply("-", ONE, present)

    def join(self, parts: list[str], every: bool) -> str:
        return _apply("min" if every else "max", *parts) if parts else _number(every)

    def gap(self, gap: Gap) -> str:
        missed = _number(gap.amount)
        if ramp := gap.ramp:
            size = _apply("abs", _apply("-", _field(ramp.column), _number(ramp.bound)))
            scale = _number(ramp.scale)
            share = _apply("if", _apply("lessThan", size, scale), _apply("/", size, scale), ONE)
            missed = _apply("if", _apply("isMissing", _field(ramp.column)), missed, share)
        return _apply("*", _apply("-", ONE, self.terms(gap.terms)), missed)

    def _test(self, test: str) -> str:
        if test not in self._tests:
            self._tests[test] = self.derive(f"test {len(self._tests) + 1}", test)
        return self._tests[test]


class _Document:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.target = plan, plan.model.domain.class_var.name
        self.names = [*plan.columns, self.target]
        self.predicates = _Predicates(plan)
        self.derived = _Indicators(plan, unused_prefix(self.names, "_"))
        self.outcomes = {} if plan.numbers else plan.fixed_outcomes()
        self._attribute = cache(_text)  # for classes and probabilities, which recur
        self.by_policy: str | None = None  # the class of summed rules, if not the likeliest
        self.blank = {BLANK: self.predicates.terms(plan.blank)} if plan.blank else {}

    def text(self) -> str:
        plan = self.plan
        summing = plan.sums and len(plan.classes) > 1 and plan.order
        if plan.numbers is not None:
            model = self._number_model()
        else:
            model = self._summing_model() if summing else self._picking_model()
        about = " ".join([f"PMML export, format {EXPORT_VERSION}.", *plan.remarks()])
        if any(column.variable.is_time for column in plan.columns.values()):
            about += " Dates are seconds since 1970, in UTC."
        parts = [
            _tag("Header", _tag("Application", name="Orange3-Rules"), description=about),
            _block("DataDictionary", self._data_fields()),
            _block("TransformationDictionary", [*self._folded_fields(), *self.derived.fields]),
            model,
        ]
        root = _block("PMML", parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}\n'

    def _folded_fields(self) -> Iterator[str]:
        for name, column in self.plan.columns.items():
            if column.variable.is_discrete:
                folded = _apply("lowercase", _apply("trimBlanks", _field(name)))
                kind = {"optype": "categorical", "dataType": "string"}
                yield _tag("DerivedField", folded, name=_folded_name(self.plan, column), **kind)

    def _data_fields(self) -> list[str]:
        """Inputs list no values, since engines would then reject unseen categories."""
        words = {"optype": "categorical", "dataType": "string"}
        numbers = {"optype": "continuous", "dataType": "double"}
        classes = [_tag("Value", value=name) for name in self.plan.classes if not self.plan.numbers]
        return [
            _tag("DataField", name=name, **(words if column.variable.is_discrete else numbers))
            for name, column in self.plan.columns.items()
        ] + [
            _tag(
                "DataField", *classes, name=self.target, **(numbers if self.plan.numbers else words)
            )
        ]

    def _model(self, kind: str, body: list[str], **attributes: str) -> str:
        fields = [_tag("MiningField", name=name) for name in self.plan.columns]
        fields.append(_tag("MiningField", name=self.target, usageType="target"))
        head = [_block("MiningSchema", fields)]
        head.append(_block("Output", self._outputs(kind)))  # engines hand on a selected segment's
        attributes["modelName"] = self.plan.model.name
        function = "regression" if self.plan.numbers else "classification"
        return _block(kind, head + body, functionName=function, **attributes)

    def _outputs(self, kind: str) -> list[str]:
        def output(name: str, *expression: str, **attributes: str) -> str:
            while name in self.names:
                name += "_"
            return _tag("OutputField", *expression, name=name, **attributes)

        words = {"optype": "categorical", "dataType": "string"}
        numbers = {"optype": "continuous", "dataType": "double"}
        shares = numbers | {"feature": "probability"}
        if (limits := self.plan.numbers) is not None:
            outputs = [output("prediction", feature="predictedValue", **numbers)]
            for name, error in zip(("range lower", "range upper"), self.plan.model.error_range):
                end = _apply("+", _field(f"{self.derived.prefix}number"), _number(error))
                end = _at_least(end, limits.floor)
                outputs.append(output(name, end, feature="transformedValue", **numbers))
            return outputs
        outputs = [output("prediction", feature="predictedValue", **words)]
        if self.by_policy and kind != "TreeModel":
            outputs = [output("prediction", self.by_policy, feature="transformedValue", **words)]
        outputs += [output(f"P({name})", value=name, **shares) for name in self.plan.classes]
        if not self.plan.sums:
            outputs.append(output("rule", feature="entityId", **words))
        return outputs

    def _tree(self, predicates: dict[int, str]) -> str:
        """The outcome of the first true predicate, or else the default one."""
        nodes = [self._node(key, predicate) for key, predicate in predicates.items()]
        root = _block("Node", [_tag("True"), *nodes, self._node(DEFAULT, _tag("True"))], id="root")
        return self._model("TreeModel", [root], missingValueStrategy="none")

    def _node(self, key: int, predicate: str) -> str:
        self.plan.progress(1)
        classes, outcome = self.plan.classes, self.outcomes.get(key, Outcome(0, [1.0]))
        names, numbers = map(self._attribute, classes), map(self._attribute, outcome.probabilities)
        shares = [  # not by `_tag`, since there are as many as rules times classes
            f'<ScoreDistribution value="{name}" recordCount="{share}" probability="{share}"/>'
            for name, share in zip(names, numbers)
        ]
        label = f"near {stray_key(key)}" if key < BLANK else "blank" if key == BLANK else key
        return _tag("Node", predicate, *shares, id=label, score=classes[outcome.target])

    def _picking_model(self) -> str:
        predicates = self.blank | ({} if self.plan.sums else self.predicates.rules())
        return self._tree(predicates | (self._strays() if self.plan.guesses else {}))

    def _strays(self) -> dict[int, str]:
        derive, prefix = self.derived.derive, self.derived.prefix
        gaps = [
            derive(f"gap {number}", _fold("sum", list(map(self.derived.gap, parts))))
            for number, parts in enumerate(self.plan.gaps, 1)
        ]
        distances = {
            rule: derive(f"distance {rule}", _fold("sum", [gaps[m] for m in members] or [ZERO]))
            for rule, members in self.plan.members()
        }
        least = derive("least distance", _fold("min", list(distances.values())))
        for rule, distance in distances.items():
            derive(f"excess {rule}", _apply("-", distance, least))
        return {
            stray_key(rule): _simple(f"{prefix}excess {rule}", "lessOrEqual", value=TIE)
            for rule in distances
        }

    def _number_model(self) -> str:
        """Derived fields find the number, which a `RegressionModel` hands on."""
        plan, derived, met = self.plan, self.derived, self._derive_matches()
        assert plan.numbers is not None
        fixed = {key: _number(number) for key, number in plan.fixed_numbers().items()}
        if plan.sums:
            (number,) = self._derive_totals(met)
            if plan.model.decision == Decision.VOTE:
                number = _apply(
                    "/", number, _apply("max", ONE, _fold("sum", [ZERO, *met.values()]))
                )
        else:  # the first match has the least number
            places = [
                _apply("if", _is_one(m), _number(r), _number(len(met) + 1)) for r, m in met.items()
            ]
            first = derived.derive("first", _fold("min", places or [ZERO]))
            chosen = [_apply("if", _apply("equal", first, _number(r)), fixed[r], ZERO) for r in met]
            number = _fold("sum", [ZERO, *chosen])
        number = _at_least(number, plan.numbers.floor)
        number = _apply("if", _is_one(_field(f"{derived.prefix}matched")), number, fixed[DEFAULT])
        if plan.blank:
            number = _apply("if", _is_one(derived.terms(plan.blank)), fixed[BLANK], number)
        derived.derive("number", number)
        predictor = _tag("NumericPredictor", name=f"{derived.prefix}number", coefficient=1)
        return self._model("RegressionModel", [_tag("RegressionTable", predictor, intercept=0)])

    def _derive_matches(self) -> dict[int, str]:
        derived = self.derived
        met = {rule: derived.derive(f"rule {rule}", t) for rule, t in derived.rules().items()}
        derived.derive("matched", _fold("max", list(met.values()) or [ZERO]))
        return met

    def _summing_model(self) -> str:
        derived, met = self.derived, self._derive_matches()
        self._derive_odds(self._derive_totals(met))
        if self.plan.choices:
            self.by_policy = self._derive_choice()
        tables = list(map(self._regression_table, range(len(self.plan.classes))))
        unmatched = _simple(f"{derived.prefix}matched", "equal", value=0)
        fixed = self.predicates.joined([*self.blank.values(), unmatched], every=False)
        summed = self._model("RegressionModel", tables, normalizationMethod="simplemax")
        segments = [
            _block("Segment", [fixed, self._tree(self.blank)], id="no rule"),
            _block("Segment", [_tag("True"), summed], id="rules"),
        ]
        choice = _block("Segmentation", segments, multipleModelMethod="selectFirst")
        return self._model("MiningModel", [choice])

    def _derive_choice(self) -> str:
        """PMML's own predicted value is always the likeliest class, so this is an output."""
        plan, derived = self.plan, self.derived
        odds = {k: _field(f"{derived.prefix}odds {k + 1}") for k in plan.contenders}
        slack = derived.derive("slack", _apply("*", _fold("sum", [*odds.values()]), _number(-TIE)))
        places, last = [], _number(len(plan.choices) - 1)
        for place, (_, tests) in enumerate(plan.choices[:-1]):
            sums = [[_apply("*", odds[k], _number(f)) for k, f in t if k in odds] for t in tests]
            least = _fold("min", [_fold("sum", parts or [ZERO]) for parts in sums])
            places.append(
                _apply("if", _apply("greaterOrEqual", least, slack), _number(place), last)
            )
        targets = [target for target, _ in plan.choices]
        chosen = _fold("min", places)
        for key, is_met in (
            (DEFAULT, _apply("-", ONE, _field(f"{derived.prefix}matched"))),
            *([(BLANK, derived.terms(plan.blank))] if plan.blank else []),
        ):
            fixed = _number(targets.index(self.outcomes[key].target))
            chosen = _apply("if", _is_one(is_met), fixed, chosen)
        derived.derive("choice", chosen)
        bins = (
            _tag(
                "DiscretizeBin",
                _tag("Interval", closure="closedOpen", leftMargin=at, rightMargin=at + 1),
                binValue=plan.classes[target],
            )
            for at, target in enumerate(targets)
        )
        return _tag("Discretize", *bins, field=f"{derived.prefix}choice", dataType="string")

    def _regression_table(self, target: int) -> str:
        odds = _tag(
            "NumericPredictor", name=f"{self.derived.prefix}odds {target + 1}", coefficient=1
        )
        parts = [odds] if target in self.plan.contenders else []
        return _tag(
            "RegressionTable", *parts, intercept=0, targetCategory=self.plan.classes[target]
        )

    def _derive_totals(self, met: dict[int, str]) -> list[str]:
        plan, derive = self.plan, self.derived.derive

        met = met | {r: _apply("*", met[r], _factor(term)) for r, term in plan.slopes.items()}

        def amounts(addends: list[tuple[int, float]]) -> list[str]:
            plan.progress(1)
            return [_apply("*", met[rule], _number(amount)) for rule, amount in addends]

        votes = derive("votes", _fold("sum", amounts(plan.shared))) if plan.shared else None
        totals = []
        for target in plan.contenders:
            parts = [_number(plan.decider.start[target]), *amounts(plan.addends(target))]
            if votes:
                parts.append(_apply("*", votes, _number(plan.model.smoothing[target])))
            totals.append(derive(f"total {target + 1}", _fold("sum", parts)))
        return totals

    def _derive_odds(self, totals: list[str]) -> None:
        derive, voting = self.derived.derive, self.plan.model.decision == Decision.VOTE
        best = derive("best", _fold("max", totals))
        floor = _apply("*", best, _number(1 - TIE)) if voting else _apply("-", best, _number(TIE))
        tops = [_apply("greaterOrEqual", total, floor) for total in totals]
        places = [_apply("if", t, _number(n), _number(len(tops))) for n, t in enumerate(tops)]
        winner = derive("winner", _fold("min", places))
        for place, (target, total, top) in enumerate(zip(self.plan.contenders, totals, tops)):
            behind = _apply("/", total, best) if voting else _apply("exp", _apply("-", total, best))
            ahead = _apply("if", _apply("equal", winner, _number(place)), _number(1 + NUDGE), ONE)
            derive(f"odds {target + 1}", _apply("if", top, ahead, behind))


def pmml_document(model: RuleModel, progress: Progress) -> str:
    return _Document(Plan(model, progress)).text()
