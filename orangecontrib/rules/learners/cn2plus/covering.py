"""Separate and conquer: find a rule, take its rows away or fade them, and search again."""

from functools import partial

import numpy as np

from orangecontrib.rules.core.data.sampling import stratified_sample
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.cn2plus.beam import Beam, class_shares
from orangecontrib.rules.learners.cn2plus.layout import ANY, BinnedRule
from orangecontrib.rules.learners.cn2plus.lookahead import look_ahead
from orangecontrib.rules.learners.cn2plus.narration import CoveringReporter
from orangecontrib.rules.learners.cn2plus.problem import Problem
from orangecontrib.rules.learners.cn2plus.revising import Reviser
from orangecontrib.rules.search.ranking import is_wide, rank_costs

# Weighted covering ends when this many searches in a row cover nothing new.
PATIENCE = 12
# If rules will be pruned on all rows, a search needs only so many.
SAMPLE_ROWS = 100_000


class Covering:
    def __init__(self, problem: Problem, reporter: CoveringReporter | None) -> None:
        self.problem, self.reporter, self.options = problem, reporter, problem.options
        self.beam = Beam(problem.space, self.options.beam_width, self.options.max_length)
        self.drafts: list[BinnedRule] = []
        self._convinced = False
        self._shares = np.zeros((2, problem.binned.n_classes + 1))
        self._shares[1] = class_shares(problem.class_weights)
        self._ranks_columns = self.options.prune and is_wide(problem.binned)
        self._favouring = Reviser(problem) if np.count_nonzero(problem.binned.preferred) else None

    def run(self, progress: Progress) -> list[BinnedRule]:
        problem, options = self.problem, self.options
        heads = list(filter(problem.seeks, problem.rarest_first()))
        if options.any_class:
            heads = [ANY]
        elif options.removes_rows:
            heads.pop()  # the commonest class is left to the default rule
        w = problem.w.copy()
        for turn, head in enumerate(heads):
            if not options.removes_rows:  # what the expert settled is still a counter-example
                w = np.where(problem.binned.y == head, problem.w, problem.binned.w)
            part = progress.part(turn / len(heads), (turn + 1) / len(heads))
            reason = self._cover(head, w, part)
            if self.reporter:
                self.reporter.stopped(head, reason)
        problem.space.costs[:] = problem.costs
        return self.drafts

    def _cover(self, head: int, w: np.ndarray, progress: Progress) -> str:
        """Add rules for `head`, lowering `w`. Returns why it stopped."""
        problem, options, y = self.problem, self.options, self.problem.binned.y
        factor = options.gamma if options.weighted else 0.0
        # A list's rare classes come first, so its rules are all needed to choose the best few.
        limit = options.max_rules if options.any_class or not options.removes_rows else None
        uncovered = w > 0 if head == ANY else (w > 0) & (y == head)
        n_wanted = n_left = np.count_nonzero(uncovered)
        sizes = problem.binned.class_weights(w)
        n_rules = idle = 0
        while n_left:
            if np.count_nonzero(sizes) < 2:
                return "The remaining rows are all of one class."
            if n_rules == limit:
                return "There are as many rules as allowed."
            if idle == PATIENCE:
                return "Further searches cover nothing new."
            draft = self._search(head, w, sizes, partial(progress, 1 - n_left / n_wanted))
            if draft is None:
                return "No further rule passes the tests."
            rows = problem.covered(draft.tests)
            changed = rows if options.removes_rows else rows[y[rows] == head]
            n_new = int(np.count_nonzero(uncovered[changed]))
            if self.reporter:
                self.reporter.chosen(draft, w, n_new > 0, changed, factor)
            if n_new:
                self.drafts.append(draft)
            n_rules, n_left, idle = n_rules + (n_new > 0), n_left - n_new, 0 if n_new else idle + 1
            uncovered[changed] = False
            w[changed] = w[changed] * factor if factor else 0.0
            sizes = problem.binned.class_weights(w)
        return "Every row of the class is covered."

    def _search(
        self, head: int, w: np.ndarray, sizes: np.ndarray, pause: partial
    ) -> BinnedRule | None:
        problem, shares, reporter = self.problem, self._shares, self.reporter
        searched = w
        if self.options.prune and len(w) > SAMPLE_ROWS:
            searched = stratified_sample(problem.binned.y, w, SAMPLE_ROWS, keep_total=True)
            sizes = problem.binned.class_weights(searched)
        # A list's rule must beat chance among the rows left to it.
        shares[: 1 + self.options.removes_rows] = class_shares(sizes)
        if self._ranks_columns and head != ANY:
            problem.space.costs[:] = problem.costs + rank_costs(problem.binned, searched, head)
        on_level = partial(reporter.level, self.beam, head, searched, shares) if reporter else None
        draft = self.beam.search(problem.goal_for(head), searched, head, shares, pause, on_level)
        if self.options.prune and head != ANY and self._is_weak(draft):
            draft = look_ahead(problem, searched, head, shares, pause) or draft
        if draft is not None and self._favouring is not None:
            draft = self._favouring.favour(draft, w)
        return draft

    def _is_weak(self, draft: BinnedRule | None) -> bool:
        """Whether this search, and all before it, found nothing beyond luck."""
        if not self._convinced and draft is not None:
            self._convinced = self.problem.convinces(draft)
        return not self._convinced
