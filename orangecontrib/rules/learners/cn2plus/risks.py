"""After the rules that predict a class: those that only raise or lower its risk."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from orangecontrib.rules.core.data.sampling import stratified_sample
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.cn2plus.beam import Beam, class_shares
from orangecontrib.rules.learners.cn2plus.covering import SAMPLE_ROWS
from orangecontrib.rules.learners.cn2plus.layout import M_ESTIMATE, BinnedRule
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.learners.risk_list import Draft, RiskList, has_rare_class

BREADTHS = 0.05, 0.5  # the m of each search, as shares of the remaining rows
MOST_HEADS = 4  # the commonest of the remaining classes; others have too few rows there


def classes_are_settled(problem: Problem, drafts: list[BinnedRule]) -> bool:
    """Where no class is rare, `drafts` are as accurate as pruning could make them, so that
    further rules must leave each row its class."""
    return bool(drafts) and not has_rare_class(problem.binned)


def risk_rules(problem: Problem, drafts: list[BinnedRule], progress: Progress) -> list[BinnedRule]:
    """For the rows that `drafts` leave to the default rule."""
    binned, options, w = problem.binned, problem.options, problem.w.copy()
    for draft in drafts:
        w[problem.covered(draft.tests)] = 0
    beam = Beam(problem.space, options.beam_width, options.max_length)
    goal = problem.goal._replace(measure=float(M_ESTIMATE), min_precision=0.0, free_head=0.0)
    goal = goal._replace(evidence_per_cost=0.0)  # the list judges what is proposed

    def propose(w: np.ndarray) -> Iterator[Draft]:
        w = stratified_sample(binned.y, w, SAMPLE_ROWS, keep_total=True)  # all rows judge them
        sizes = binned.class_weights(w)
        shares = np.array([class_shares(sizes)] * 2)
        for head in (-sizes).argsort(kind="stable")[:MOST_HEADS].tolist():
            if sizes[head] < problem.least or not problem.seeks(head):
                continue
            for breadth in BREADTHS:
                criteria = goal._replace(m=breadth * shares.item(-1))
                if found := beam.search(criteria, w, head, shares, lambda: progress(0)):
                    yield found

    is_settled = classes_are_settled(problem, drafts)
    default, added = binned.class_weights(w).argmax(), []
    room = (options.max_rules or len(w) + len(drafts)) - len(drafts)
    risk_list = RiskList(binned, problem.costs, problem.least, lenient=not is_settled)
    for tests, head in islice(risk_list.grow(w, propose, is_first=not drafts), room):
        inside = problem.counts(tests, w)
        w[problem.covered(tests)] = 0
        if is_settled and {inside.argmax(), binned.class_weights(w).argmax()} != {default}:
            break
        added.append(BinnedRule(tests, head))
    return added
