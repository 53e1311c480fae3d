"""A stage of condensing as a model whose rules add points."""

from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from orangecontrib.rules.core.conditions import Condition, is_slope, simplify
from orangecontrib.rules.core.decision import BY_SHARES, Decision
from orangecontrib.rules.core.evidence import training_evidence
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.moments import mean_and_spread, natural_floor, shortened
from orangecontrib.rules.core.rules import NUMBER, Rule
from orangecontrib.rules.learners.ensemble.condensing import ScoredRules
from orangecontrib.rules.learners.ensemble.training import TrainingRows
from orangecontrib.rules.search.binned import Binned

STEP = 0.1  # points are whole steps, so that people can add them up


def points_model(stage: ScoredRules, rows: TrainingRows) -> RuleModel:
    """The expert's rules, then the learned ones by class and by points."""
    binned, kept = rows.binned, rows.kept
    points = np.maximum(stage.points.round(1), STEP).tolist()
    expert = [
        replace(rule, weight=amount, risk=False)
        for rule, amount in zip(kept.rules if kept else (), points)
    ]
    learned = [
        replace(rule, weight=shortened(rule.weight, abs(rule.weight), 2) if has_slope else amount)
        for rule, amount, has_slope in zip(
            _learned_rules(stage, binned), points[len(expert) :], chain(stage.slopes, repeat(None))
        )
    ]
    learned.sort(key=lambda rule: (rule.target, -rule.weight))
    sizes = binned.class_weights()
    start = stage.start if expert or learned else np.log(sizes)
    start = (start - start.min()).round((2 if len(start) == 2 else 1) if points else 3)
    wide_start = binned.widen(start, -np.inf)
    for rule in expert:  # the expert may name a class that has no rows
        target = binned.domain.class_var.values.index(rule.target)
        wide_start[target] = max(wide_start[target], -5.0)
    default = Rule((), binned.domain.class_var.values[wide_start.argmax()], weight=0.0)
    model = RuleModel(
        binned.domain,
        expert + learned,
        default,
        Decision.POINTS,
        start=wide_start,
        notes=binned.notes,
    ).counted_on(rows.dataset)

    # Rules were chosen on a sample if the data is very large, and blank rows count for none.
    backed = (training_evidence(model).lift[:-1] > 1) | model.rules.expert
    backed[list(model.rules.slopes)] = True
    if not backed.all():
        model = model.replace(rules=model.rules.take(backed.nonzero()[0])).counted_on(rows.dataset)
    return model.replace(smoothing=())


def amounts_model(stage: ScoredRules, rows: TrainingRows, errors: tuple[float, ...]) -> RuleModel:
    """For a numeric target: the expert's rules, the plain slopes, and the rest by their amounts."""
    binned, dataset = rows.binned, rows.dataset
    kept = rows.kept.rules if rows.kept else ()
    expert = [replace(rule, weight=amount) for rule, amount in zip(kept, stage.points.tolist())]
    learned = sorted(_learned_rules(stage, binned), key=_reading_order)
    default, rules = Rule((), NUMBER, weight=0.0), expert + learned
    exact = RuleModel(binned.domain, rules, default, Decision.POINTS, start=stage.start)

    # An amount keeps the digits that matter beside the errors, and the start makes up for the rest.
    y, w = dataset.table.Y, dataset.weights
    noise = mean_and_spread(y - exact.decide(dataset.table).values, w)[1]
    scale = max(noise, mean_and_spread(y, w)[1] / 1000)
    rules = [replace(rule, weight=_short_amount(rule, scale)) for rule in rules]
    model = exact.replace(rules=rules, notes=binned.notes).counted_on(dataset)
    verdict = model.decide(dataset.table)
    shift = mean_and_spread(y - verdict.values, w * (verdict.rule != BY_SHARES))[0]
    start = shortened(stage.start[0] + np.nan_to_num(shift), scale, 2 if rules else 3)
    lowest = start + sum(min(*_effects(rule), 0) for rule in rules) + min((*errors, 0))
    floor = natural_floor(y[dataset.rows], lowest)
    return model.replace(start=[start], error_range=errors, floor=floor)


def _learned_rules(stage: ScoredRules, binned: Binned) -> list[Rule]:
    rules, first = [], len(stage.points) - len(stage.tests)
    parts = stage.tests, stage.labels[first:], stage.points[first:].tolist()
    for tests, label, points, slope in zip(*parts, chain(stage.slopes, repeat(None))):
        conditions = simplify(binned.conditions(tests), binned.domain)
        if slope is not None:
            condition, factor = slope.condition(binned)
            conditions, points = (*conditions, condition), points * factor
        rules.append(Rule(conditions, binned.class_name(label), weight=points))
    return rules


def _effects(rule: Rule) -> list[float]:
    """What a rule adds, or what it adds at the two ends of its slope."""
    for term in rule.conditions[-1:]:
        if isinstance(term, Condition) and is_slope(term):
            return (rule.weight * term.value.factors(np.array([-np.inf, np.inf]))).tolist()
    return [rule.weight]


def _reading_order(rule: Rule) -> tuple[bool, float]:
    effects = _effects(rule)
    return len(effects) == 1 or len(rule.conditions) > 1, -np.ptp([0, *effects])


def _short_amount(rule: Rule, scale: float) -> float:
    reach = max(map(abs, _effects(rule)))
    return shortened(rule.weight, abs(rule.weight) * min(scale / (reach or 1), 1), 2)
