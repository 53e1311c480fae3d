"""The stages of one search for rules, and the choice of columns where they are limited."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.cn2plus.covering import SAMPLE_ROWS, Covering
from orangecontrib.rules.learners.cn2plus.layout import BinnedRule
from orangecontrib.rules.learners.cn2plus.narration import CoveringReporter
from orangecontrib.rules.learners.cn2plus.one_r import one_r_rules
from orangecontrib.rules.learners.cn2plus.options import Options
from orangecontrib.rules.learners.cn2plus.prism import prism_rules
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.learners.cn2plus.pruning import Pruning
from orangecontrib.rules.learners.cn2plus.ripper import ripper_rules
from orangecontrib.rules.learners.cn2plus.risks import classes_are_settled, risk_rules
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.layout import COLUMN_SHIFT

TEXTBOOK: dict[str, Callable[..., list[BinnedRule]]] = {
    "1r": one_r_rules,
    "prism": prism_rules,
    "ripper": ripper_rules,
}
PRECISE_M = 4.0
FEW_VALUES, CLEAN_ROWS = 8, 300
CLEAR_DEVIATIONS = 1.0


def search_rules(
    problem: Problem,
    reporter: CoveringReporter | None,
    progress: Progress,
    classes_only: bool = False,
) -> list[BinnedRule]:
    """With `classes_only`, it need not find rules that change no prediction."""
    options = problem.options
    if options.algorithm in TEXTBOOK:
        drafts = TEXTBOOK[options.algorithm](problem, reporter, progress)
        return Pruning(problem, drafts, reporter, progress.part(1, 1)).capped()
    drafts = Covering(problem, reporter).run(progress.part(0, 0.7))
    drafts = Pruning(problem, drafts, reporter, progress.part(0.7, 0.85)).run()
    if classes_only and classes_are_settled(problem, drafts):
        return drafts
    if options.prune and problem.least and (options.ordered or not drafts):
        for draft in risk_rules(problem, drafts, progress.part(0.85, 1)):
            drafts.append(draft)
            if reporter:
                reporter.added(draft, "It significantly changes the risk among the remaining rows.")
    return drafts


def for_clean_labels(problem: Problem, progress: Progress) -> tuple[Problem, list[BinnedRule]]:
    """`problem`, or its like with a small m if that does clearly better; and its rules.

    A large m guards against noise, but stops early where the class is an exact and intricate
    function of a few categories.
    """
    binned, options = problem.binned, problem.options
    drafts = search_rules(problem, None, progress.part(0, 0.2))
    if not drafts or _is_right(problem, drafts, binned).all():
        return problem, drafts
    held = np.arange(binned.n_rows) % 4 == 0  # rows are in the order of a hash
    rest = binned.weighted(binned.w * ~held)

    def validated(options: Options, stage: Progress) -> np.ndarray:
        part = Problem(rest, rest.w, options, problem.least, problem.costs)
        return (
            _is_right(part, search_rules(part, None, stage, classes_only=True), binned)[held]
            * binned.w[held]
        )

    precise = replace(options, m=PRECISE_M)
    right = validated(precise, progress.part(0.2, 0.4))
    changes = right - validated(options, progress.part(0.4, 0.5))
    if changes.sum() <= CLEAR_DEVIATIONS * np.abs(changes).sum() ** 0.5:
        return problem, drafts
    if binned.n_classes > 2:
        any_class = replace(precise, rare_first=False)
        if validated(any_class, progress.part(0.5, 0.7)).sum() > right.sum():
            precise = any_class
    problem = Problem(binned, problem.w, precise, problem.least, problem.costs)
    return problem, search_rules(problem, None, progress.part(0.7, 1))


def may_be_clean(problem: Problem) -> bool:
    """Whether the columns have few values, the rows are many, and the user left m open."""
    options, binned = problem.options, problem.binned
    is_default = options.m is None and options.measure == "m-estimate" and options.prune
    is_coarse = binned.n_bins.max() <= FEW_VALUES and CLEAN_ROWS <= binned.n_rows <= SAMPLE_ROWS
    return bool(is_default and options.removes_rows and options.rare_first and is_coarse)


def _is_right(problem: Problem, drafts: list[BinnedRule], rows: Binned) -> np.ndarray:
    """Bool: whether a list that was learned for `problem` gives each of `rows` its class."""
    w, verdicts = problem.w.copy(), []
    for tests in (*(draft.tests for draft in drafts), ()):
        verdicts.append((tests, problem.counts(tests, w).argmax()))
        w[problem.covered(tests)] = 0
    predicted = np.empty(rows.n_rows, dtype=np.int64)
    for tests, label in reversed(verdicts):
        predicted[rows.cover(tests)] = label
    return predicted == rows.y


def sized_rules(problem: Problem, progress: Progress) -> list[tuple[BinnedRule, float]]:
    """The rules of a search, each with the rows that it gets right."""
    return [
        (draft, problem.counts(draft.tests, problem.w)[draft.head])
        for draft in search_rules(problem, None, progress)
    ]


def best_columns(
    sized: Iterable[tuple[BinnedRule, float]], required: Collection[int | None], limit: int
) -> np.ndarray:
    """The `required` ones, then those on which the rules of an unlimited search rest most rows."""
    rows: defaultdict[int, float] = defaultdict(float)
    for draft, size in sized:
        for place, test in enumerate(draft.tests, 1):  # later tests only refine the first
            rows[test >> COLUMN_SHIFT] += round(size / place, 6)
    chosen = [column for column in required if column is not None]
    others = [column for column in sorted(rows, key=lambda c: -rows[c]) if column not in chosen]
    return np.sort(np.array(chosen + others[: max(limit - len(required), 0)], dtype=np.int64))
