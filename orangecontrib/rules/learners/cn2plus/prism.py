"""PRISM (Cendrowska, 1987): for each class, rules without exceptions until it is covered."""

from functools import partial

import numpy as np

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.cn2plus.growing import Grower
from orangecontrib.rules.learners.cn2plus.histograms import KeptHistograms
from orangecontrib.rules.learners.cn2plus.layout import BinnedRule
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.learners.cn2plus.textbook_narration import TextbookReporter


def prism_rules(
    problem: Problem, reporter: TextbookReporter | None, progress: Progress
) -> list[BinnedRule]:
    grower, heads, drafts = Grower(problem, by_gain=False), problem.rarest_first(), []
    for turn, head in enumerate(heads):
        own = problem.binned.y == head
        w = np.where(own, problem.w, problem.binned.w)  # each class starts from all rows
        n_wanted = n_left = np.count_nonzero(w[own])
        reason = "Every row of the class is covered."
        histograms = KeptHistograms(problem, grower, w, head)
        while n_left:
            pause = partial(progress, (turn + 1 - n_left / n_wanted) / len(heads))
            draft = grower.grow(histograms.beginning(pause), w, pause)
            if not draft.tests:
                reason = "No condition sets the remaining rows of the class apart from others."
                break
            rows = problem.covered(draft.tests)
            if reporter:
                reporter.grown(draft, w, grower.growth)
                reporter.taken(draft, w, rows)
            drafts.append(draft)
            n_left -= np.count_nonzero(w[rows] * own[rows])
            histograms.remove(rows)
        if reporter:
            reporter.stopped(head, reason)
    return drafts
