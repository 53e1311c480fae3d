"""The adaptive rule ensemble as an Orange learner."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from Orange.data import Table

from orangecontrib.rules.core.blas import SERIAL_BLAS
from orangecontrib.rules.core.data.grouping import AUTO
from orangecontrib.rules.core.knowledge import Knowledge
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.options import RandomState
from orangecontrib.rules.core.policy import Policy
from orangecontrib.rules.learners.base import Fit, RuleLearner
from orangecontrib.rules.learners.ensemble.boosting import PoolSettings
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions

if TYPE_CHECKING:
    from orangecontrib.rules.learners.ensemble.study import Study


class AdaptiveRuleEnsembleLearner(RuleLearner):
    """Boost C4.5 trees and condense them to a short additive model of rules.

    The trees' leaves form a pool of rules (Farid, Al-Mamun, Manderick and Nowé, 2016). Calling the
    learner on a table returns a `RuleModel` in which each matching rule adds points to its class,
    or an amount to a numeric prediction.

    Parameters
    ----------
    condense : bool, default=True
        False keeps the whole pool, whose thousands of rules vote. That needs a categorical target.
    max_rules : int, optional
        The upper limit on the number of rules. By default 30, or 3 for each class if that is more.
    n_rules : int, optional
        The number of learned rules. By default it is chosen from the data.
    max_columns : int, optional
        The most columns that all rules together may test.
    slopes : bool, optional
        Allow linear terms, each clipped to a range. By default only for a numeric target.
    balance : bool, default=False
        Select rules, and predict, as if the classes were equally frequent. Probabilities still
        reflect the true frequencies.
    n_trees : int, default=100
        The number of boosting rounds.
    subspace : float, optional
        The share of the columns that a tree may use. By default it varies from tree to tree.
    min_leaf : int, default=2
        The minimum number of rows in a leaf.
    confidence : float, default=0.25
        C4.5's pruning confidence, up to 0.5. Lower values prune more, but 0 turns pruning off.
    cutoff : float, default=0.5
        A tree is accepted if its weighted error is under this. It is scaled up for over two
        classes.
    restart_every : int, default=5
        The number of rounds after which the row weights are reset. 1 is bagging.
    n_neighbours : int, default=5
        The number of neighbours that vote on misclassified training rows and on conflicts.
    settle_conflicts : bool, default=False
        Let the nearest training rows decide where rules of two classes nearly tie. The model then
        holds training rows, and cannot be exported.
    knowledge : Knowledge, optional
        An expert's rules and constraints.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the samples and the folds.
    n_jobs : int or None, default=-1
        The number of threads; -1 is all cores. The rules do not depend on it.
    allow_identifiers : bool, default=False
        Allow rules on columns that look like row identifiers.
    policy : Policy, optional
        How the predicted class is chosen from the probabilities, such as by costs or by a required
        sensitivity.
    groups : str or None, default="auto"
        The column whose values mark related rows, such as a patient's visits. Internal folds keep
        them together. "auto" detects such a column and duplicated rows; None treats all rows as
        independent.
    weights_are_counts : bool, default=False
        Treat a row of weight *w* as *w* independent cases. Otherwise weights are relative.
    preprocessors : list of Orange.preprocess.Preprocess, optional
        Applied to the data before fitting.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from orangecontrib.rules import AdaptiveRuleEnsembleLearner
    >>> heart = Table("heart_disease")
    >>> model = AdaptiveRuleEnsembleLearner(n_rules=5)(heart)
    >>> print(len(model.rules), model.decision)
    5 points
    """

    name = "Adaptive Rule Ensemble"
    takes_numbers = True

    def __init__(
        self,
        *,
        condense: bool = True,
        max_rules: int | None = None,
        n_rules: int | None = None,
        max_columns: int | None = None,
        slopes: bool | None = None,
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
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        allow_identifiers: bool = False,
        policy: Policy | None = None,
        groups: str | None = AUTO,
        weights_are_counts: bool = False,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(groups, weights_are_counts, preprocessors, policy)
        self.allow_identifiers, self.max_columns = allow_identifiers, max_columns
        self.condense, self.max_rules, self.n_rules = condense, max_rules, n_rules
        self.balance, self.n_trees, self.subspace = balance, n_trees, subspace
        self.min_leaf, self.confidence, self.cutoff = min_leaf, confidence, cutoff
        self.restart_every, self.n_neighbours = restart_every, n_neighbours
        self.settle_conflicts, self.knowledge = settle_conflicts, knowledge
        self.random_state, self.n_jobs, self.slopes = random_state, n_jobs, slopes

    def learn(self, fit: Fit) -> RuleModel:
        from orangecontrib.rules.learners.ensemble.ensemble import Ensemble  # loads numba

        with SERIAL_BLAS:  # the stages set it too, which costs nothing once it is set
            return Ensemble(EnsembleOptions.of(self.params), fit).model()

    def study(self, data: Table, progress_callback: Callable[..., Any] | None = None) -> "Study":
        """Fit, and also cross-validate every model size, as the widget does.

        Parameters
        ----------
        data : Orange.data.Table
            Rows with a categorical or numeric target.
        progress_callback : callable, optional
            Called with the share of the work done. It cancels the work by raising an exception.

        Returns
        -------
        Study
            It holds the training rows, and has these members:

            - ``model(n_rules=None)``: the model of any size, without growing the trees again.
            - ``curve``: the cross-validated ``accuracy`` (or R²) with its ``interval``, and the
              arrays ``training`` and ``unseen``, indexed by the number of rules.
            - ``leftovers()``: the rows that the pool misclassifies, with their neighbours' class.

        Examples
        --------
        >>> from Orange.data import Table
        >>> from orangecontrib.rules import AdaptiveRuleEnsembleLearner
        >>> iris = Table("iris")
        >>> study = AdaptiveRuleEnsembleLearner().study(iris)
        >>> len(study.model(n_rules=2).rules), bool(study.curve.accuracy > study.curve.baseline)
        (2, True)
        """
        from orangecontrib.rules.learners.ensemble.study import Study

        return Study(self, self.without_outliers(self.prepare(data, progress_callback)))

    @property
    def fitted_parameters(self) -> list[Any]:
        return [
            self.FittedParameter("n_rules", "Number of rules", int, 1, self.max_rules or 30),
            self.FittedParameter("n_trees", "Number of trees", int, 1, None),
        ]
