"""The adaptive rule ensemble as an Orange learner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from Orange.data import Table

from orangecontrib.rules.core.knowledge import Knowledge
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.learners.base import Fit, RuleLearner, check_range
from orangecontrib.rules.learners.ensemble.boosting import PoolSettings

if TYPE_CHECKING:
    from orangecontrib.rules.learners.ensemble.ensemble import Ensemble, SizeCurve

MAX_TREES, MAX_RULES = 10_000, 10_000


class AdaptiveRuleEnsembleLearner(RuleLearner):
    """Boosted C4.5 trees as a pool of rules (Farid, Al-Mamun, Manderick and Nowé, 2016),
    condensed to a short set of scored rules. It never changes a label.

    condense:         False keeps the whole pool, whose rules vote
    max_rules:        the cap on the size; by default 30, or 3 a class if that is more
    n_rules:          this many learned rules, instead of a size chosen on held-out rows
    balance:          make each class weigh the same, however few rows it has
    n_trees:          rounds of boosting
    subspace:         the share of columns that a tree may use; by default it varies
    min_leaf:         the fewest rows in a tree's leaf
    confidence:       of pessimistic pruning; lower prunes more, and 0 not at all
    cutoff:           the error under which a tree is accepted, for two classes
    restart_every:    rounds after which row weights start again
    n_neighbours:     voters in the leftover analysis and on contradictions
    settle_conflicts: let neighbours decide close contradictions. The model then holds rows.
    knowledge:        an expert's rules and guidance
    n_jobs:           threads; all cores by default. The result does not depend on it.
    """

    name = "Adaptive Rule Ensemble"

    def __init__(
        self,
        condense: bool = True,
        max_rules: int | None = None,
        n_rules: int | None = None,
        balance: bool = False,
        n_trees: int = PoolSettings.n_trees,
        subspace: float | None = None,
        min_leaf: int = PoolSettings.min_leaf,
        confidence: float = PoolSettings.confidence,
        cutoff: float = PoolSettings.cutoff,
        restart_every: int = PoolSettings.restart_every,
        n_neighbours: int = 5,
        settle_conflicts: bool = False,
        knowledge: Knowledge | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.condense, self.max_rules, self.n_rules = condense, max_rules, n_rules
        self.balance, self.n_trees, self.subspace = balance, n_trees, subspace
        self.min_leaf, self.confidence, self.cutoff = min_leaf, confidence, cutoff
        self.restart_every, self.n_neighbours = restart_every, n_neighbours
        self.settle_conflicts, self.knowledge = settle_conflicts, knowledge
        self.random_state, self.n_jobs = random_state, n_jobs

    def learn(self, fit: Fit) -> RuleModel:
        return self._grow(fit, thorough=False).model()

    def study(self, data: Table, progress_callback: Callable[..., Any] | None = None) -> "Study":
        """Fit, and also find the leftovers and the accuracy of every size."""
        fit = self.prepare(data, progress_callback)
        ensemble = self._grow(fit, thorough=True)
        return Study(self, data, replace(fit, progress=Fit.progress), ensemble)

    def pool_settings(self) -> PoolSettings:
        names = PoolSettings.__annotations__
        return PoolSettings(**{name: value for name, value in self.params.items() if name in names})

    @property
    def fitted_parameters(self) -> list[Any]:
        return [
            self.FittedParameter("n_rules", "Number of rules", int, 1, None),
            self.FittedParameter("n_trees", "Number of trees", int, 1, None),
        ]

    def _grow(self, fit: Fit, thorough: bool) -> "Ensemble":
        from orangecontrib.rules.learners.ensemble.ensemble import Ensemble  # loads numba

        check_range("n_trees", self.n_trees, 1, MAX_TREES, whole=True)
        for name in "min_leaf", "restart_every", "n_neighbours":
            check_range(name, getattr(self, name), 1, 1_000_000, whole=True)
        check_range("confidence", self.confidence, 0, 0.5)
        check_range("cutoff", self.cutoff, 0.01, 0.5)
        if self.subspace is not None:
            check_range("subspace", self.subspace, 1e-6, 1)
        if self.max_rules is not None:
            check_range("max_rules", self.max_rules, 1, MAX_RULES, whole=True)
        if self.n_rules is not None:
            check_range("n_rules", self.n_rules, 0, self.max_rules or MAX_RULES, whole=True)
        return Ensemble(self, fit, thorough)


@dataclass(frozen=True)
class Study:
    """A fit with all that the widget shows. It holds the training rows."""

    learner: AdaptiveRuleEnsembleLearner
    data: Table
    fit: Fit
    ensemble: "Ensemble"

    @property
    def curve(self) -> "SizeCurve":
        assert self.ensemble.curve is not None
        return self.ensemble.curve

    def serves(self, learner: AdaptiveRuleEnsembleLearner, data: Table) -> bool:
        """Whether `model` can give what `learner` would on `data`."""
        ours, theirs = (x.params | {"n_rules": None} for x in (self.learner, learner))
        return (
            data is self.data
            and ours == theirs
            and self.learner.preprocessors == learner.preprocessors
            and (learner.n_rules or 0) <= self.ensemble.cap
        )

    def model(self, n_rules: int | None = None) -> RuleModel:
        """What the learner gives with this `n_rules`, without growing the trees again."""
        params: dict[str, Any] = self.learner.params | {"n_rules": n_rules}
        learner = type(self.learner)(**params)
        learner.name, learner.preprocessors = self.learner.name, self.learner.preprocessors
        size = self.curve.best_size if n_rules is None else n_rules
        return learner.finish(self.ensemble.model(size), self.fit, self.data)

    def leftovers(self) -> Table:
        """The rows that the pool gets wrong, with the class that their neighbours propose."""
        from orangecontrib.rules.learners.ensemble.leftovers import leftovers_table

        found, prepared = self.ensemble.leftovers, self.fit.data
        assert found is not None
        if prepared is self.data or not np.array_equal(prepared.ids, self.data.ids):
            return leftovers_table(found, prepared)
        return leftovers_table(found, self.data)
