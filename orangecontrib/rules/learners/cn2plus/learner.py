"""The CN2+ learner."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from Orange.data import Domain, Table

from orangecontrib.rules.core.data.grouping import AUTO
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.evidence import raises_its_class, training_evidence
from orangecontrib.rules.core.knowledge import Knowledge
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.notes import Note
from orangecontrib.rules.core.options import RandomState
from orangecontrib.rules.core.policy import Policy
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.learners.base import Fit, RuleLearner
from orangecontrib.rules.learners.cn2plus import steps
from orangecontrib.rules.learners.cn2plus.options import ALGORITHMS, OPEN, PRESETS, Options
from orangecontrib.rules.learners.guidance import kept_model
from orangecontrib.rules.learners.policies import checked_policy
from orangecontrib.rules.learners.support import least_cases
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.binning import bin_table

MOST_TILT = 100  # times by which costs may make one class outweigh another in the search


class CN2PlusLearner(RuleLearner):
    """Learn a short decision list or rule set by sequential covering with a beam search.

    It follows CN2 (Clark and Niblett, 1989; Clark and Boswell, 1991) and, for weighted covering,
    CN2-SD (Lavrač et al., 2004), and adds a complexity penalty and pruning. For a numeric target
    it finds subgroups with an unusual mean. `preset` also gives 1R, PRISM and RIPPER.
    Calling the learner on a table returns a `RuleModel`.

    Parameters
    ----------
    algorithm : {"cn2", "1r", "prism", "ripper"}, default="cn2"
        The last three take only some of the arguments; `preset` is the easy way to get them.
    ordered : bool, default=True
        Learn a decision list, in which the first matching rule decides. Otherwise all matching
        rules vote.
    rare_first : bool, default=True
        Build the list class by class, from the rarest. Otherwise each step takes the best rule
        of any class. Applies to ordered rules without weighted covering.
    weighted : bool, default=False
        Multiply the weights of covered rows by `gamma`, instead of removing the rows.
    gamma : float, default=0.7
        The factor of weighted covering, from 0 to 1.
    measure : {"m-estimate", "entropy", "laplace", "wracc"}, default="m-estimate"
        The rule quality that the search maximises. "wracc" is weighted relative accuracy.
    m : float, optional
        The m-estimate's smoothing; larger values favour rules that cover more rows. By default
        it is set from the numbers of rows and classes.
    beam_width : int, default=3
        The number of candidate rules kept at each length, up to 1,000.
    min_coverage : float, default=2
        The least number of rows that a rule must cover.
    max_length : int, default=8
        The most conditions in a rule, up to 100.
    max_rules : int, optional
        The most rules to learn. By default there is no limit.
    default_alpha : float, default=1.0
        The significance level of a rule's likelihood-ratio test against the class distribution.
        1 turns the test off.
    parent_alpha : float, default=1.0
        The same, against the rule without its last condition.
    equality_only : bool, default=False
        Test categorical columns only with ``=``.
    value_sets : bool, default=True
        Allow conditions on up to four categories, such as ``colour in {red, blue}``.
    prune : bool, default=True
        Penalise each condition, stop when a new rule gains less than its penalty, and prune the
        finished rules.
    max_columns : int, optional
        The most columns that the rules may use in all. By default there is no limit.
    target : str, optional
        For subgroup discovery, the one class to find rules for; for a numeric target, "higher"
        or "lower". By default all are sought.
    min_lift : float, default=1.0
        For subgroup discovery, the least ratio of a class's share in a rule to its share overall.
    optimisations : int, default=2
        The number of RIPPER's optimisation passes.
    random_state : int, numpy.random.RandomState or None, default=0
        The seed of RIPPER's split into growing and pruning sets. Nothing else is random.
    knowledge : Knowledge, optional
        An expert's rules to keep, and constraints on the learned ones.
    n_jobs : int or None, default=-1
        The number of threads that bin a large table; -1 is all cores. The search has one thread,
        and the rules do not depend on this.
    allow_identifiers : bool, default=False
        Allow rules on columns that look like row identifiers.
    policy : Policy, optional
        How the predicted class is chosen from the probabilities, such as by costs or by a
        required sensitivity. By default it is the most probable class.
    groups : str or None, default="auto"
        The column whose values mark related rows, such as a patient's visits. Significance then
        counts groups, and internal folds keep them together. "auto" detects such a column and
        duplicated rows; None treats all rows as independent.
    weights_are_counts : bool, default=False
        Treat a row of weight *w* as *w* independent cases. Otherwise weights are relative.
    preprocessors : list of Orange.preprocess.Preprocess, optional
        Applied to the data before fitting. None are needed for missing values or categories.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from orangecontrib.rules import CN2PlusLearner
    >>> iris = Table("iris")
    >>> model = CN2PlusLearner(max_rules=3, max_length=2)(iris)
    >>> len(model.rules) <= 3
    True
    >>> bool((model(iris) == iris.Y).mean() > 0.9)
    True
    """

    name = "CN2+"

    def __init__(
        self,
        *,
        algorithm: str = "cn2",
        ordered: bool = True,
        rare_first: bool = True,
        weighted: bool = False,
        gamma: float = 0.7,
        measure: str = "m-estimate",
        m: float | None = None,
        beam_width: int = 3,
        min_coverage: float = 2,
        max_length: int = 8,
        max_rules: int | None = None,
        default_alpha: float = 1.0,
        parent_alpha: float = 1.0,
        equality_only: bool = False,
        value_sets: bool = True,
        prune: bool = True,
        max_columns: int | None = None,
        target: str | None = None,
        min_lift: float = 1.0,
        optimisations: int = 2,
        random_state: RandomState = 0,
        knowledge: Knowledge | None = None,
        n_jobs: int | None = -1,
        allow_identifiers: bool = False,
        policy: Policy | None = None,
        groups: str | None = AUTO,
        weights_are_counts: bool = False,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(groups, weights_are_counts, preprocessors, policy)
        self.allow_identifiers = allow_identifiers
        self.ordered, self.rare_first = ordered, rare_first
        self.weighted, self.gamma = weighted, gamma
        self.measure, self.m, self.beam_width = measure, m, beam_width
        self.min_coverage, self.max_length, self.max_rules = min_coverage, max_length, max_rules
        self.default_alpha, self.parent_alpha = default_alpha, parent_alpha
        self.equality_only, self.value_sets, self.prune = equality_only, value_sets, prune
        self.max_columns, self.target, self.min_lift = max_columns, target, min_lift
        self.knowledge, self.n_jobs = knowledge, n_jobs
        self.algorithm, self.optimisations = algorithm, optimisations
        self.random_state = random_state
        self.name = ALGORITHMS.get(str(algorithm), self.name)

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "CN2PlusLearner":
        """Make a learner with the settings of a known method.

        Parameters
        ----------
        name : {"Concise", "Classic CN2", "Subgroups", "1R", "PRISM", "RIPPER"}
            "Concise" is the default learner, and "Subgroups" is subgroup discovery with CN2-SD.
        **changes
            Arguments of `CN2PlusLearner` that override the preset's.

        Returns
        -------
        CN2PlusLearner
            A new learner.

        Examples
        --------
        >>> from orangecontrib.rules import CN2PlusLearner
        >>> learner = CN2PlusLearner.preset("Classic CN2", beam_width=10)
        >>> learner.measure, learner.beam_width
        ('entropy', 10)
        """
        if name not in PRESETS:
            raise ValueError(f"The preset must be one of {tuple(PRESETS)}, not {name!r}.")
        return cls(**PRESETS[name] | changes)

    @property
    def takes_numbers(self) -> bool:  # type: ignore[override]
        return self.algorithm == "cn2"

    def incompatibility_reason(self, domain: Domain) -> str | None:
        if domain.has_continuous_class and self.algorithm in OPEN:
            return (
                f"{ALGORITHMS[self.algorithm]} learns classes, and the target "
                f"'{domain.class_var.name}' is numeric. Use the preset Concise or Subgroups."
            )
        return super().incompatibility_reason(domain)

    @property
    def fitted_parameters(self) -> list[Any]:
        parameters = [
            self.FittedParameter("max_rules", "Maximum number of rules", int, 1, 30),
            self.FittedParameter("max_length", "Maximum length", int, 1, 12),
            self.FittedParameter("min_coverage", "Minimum coverage", int, 1, None),
            self.FittedParameter("beam_width", "Beam width", int, 1, None),
        ]
        return [p for p in parameters if p.name in OPEN.get(self.algorithm, (p.name,))]

    def learn(self, fit: Fit) -> RuleModel:
        from orangecontrib.rules.learners.cn2plus.numbers import check_for_numbers, mean_model

        options, data = Options.of(self), fit.data
        if fit.dataset.is_numeric:
            check_for_numbers(options)
        elif options.target not in (None, *data.domain.class_var.values):
            raise ValueError(f"target must be a class of the data, not {options.target!r}.")
        kept = kept_model(self.knowledge, fit.dataset, fit.progress.part(0, 0))
        binned = bin_table(fit.dataset, self.knowledge, fit.progress.part(0, 0.1), self.n_jobs)
        if fit.dataset.is_numeric:
            return mean_model(fit, options, binned, kept)
        rules, decision = list(kept.rules) if kept else [], options.decision
        weights = fit.dataset.weights
        if kept:
            weights = weights * ~_settled(kept, data, options.ordered)
        stakes = _stakes(
            checked_policy(self.policy, fit.dataset) if options.prune else None, binned
        )
        if fit.observer:
            cases = binned.widen(stakes * binned.cases_per_row)
            fit.observer(steps.Started(tuple(rules), decision, options.measure, weights, cases))
        if binned.n_columns and weights.any():
            rules += _learn_rules(fit, options, binned, rules, weights, stakes)
        least = least_cases(fit.dataset) * options.prune
        model = _counted_model(fit, rules, decision, least)
        model = model.replace(notes=[*binned.notes, *_unheeded(options, binned)])
        if options.algorithm in ("1r", "prism") and model.rules and not fit.dataset.is_textbook:
            text = "makes no allowance for chance, and finds rules even in noise."
            model = model.replace(
                notes=[*model.notes, Note(f"{ALGORITHMS[self.algorithm]} {text}")]
            )
        if fit.observer:
            fit.observer(steps.Finished(tuple(model.rules), model))
        return model


def _unheeded(options: Options, binned: Binned) -> Iterator[Note]:
    """The parts of an expert's knowledge for which a textbook algorithm has no place."""
    name = ALGORITHMS[options.algorithm]
    if options.algorithm in OPEN and binned.preferred.any():
        yield Note(f"{name} treats all columns alike, so PREFER has no effect.", True)
    if options.algorithm == "1r" and (binned.rises_for >= 0).any():
        yield Note(f"{name} gives each interval its commonest class, whatever HIGHER says.", True)


def _settled(kept: RuleModel, data: Table, ordered: bool) -> np.ndarray:
    """Bool (rows,): those that the expert's rules decide or, if rules vote, vote rightly on."""
    matches = kept.matches(data)
    if not ordered:
        matches &= kept.rules.targets == data.Y[:, None]
    return np.logical_or.reduce(matches, axis=1)


def _stakes(policy: Policy | None, binned: Binned) -> np.ndarray:
    """By class, what its rows weigh in the search: their cost, scaled to the effective cases."""
    sizes = binned.class_weights()
    if policy is None or (policy.costs is None and policy.cutoff is None):
        return np.ones(len(sizes))
    costs = policy.cost_matrix(binned.domain.class_var.values).max(axis=1)[binned.classes]
    costs = (costs / max(costs.max(), 1e-300)).clip(1 / MOST_TILT)
    return costs * (sizes @ costs) / (sizes @ costs**2)


def _learn_rules(
    fit: Fit,
    options: Options,
    binned: Binned,
    kept: list[Rule],
    weights: np.ndarray,
    stakes: np.ndarray,
) -> Iterable[Rule]:
    # These load numba.
    from orangecontrib.rules.learners.cn2plus.narration import CoveringReporter, to_rules
    from orangecontrib.rules.learners.cn2plus.problem import Problem
    from orangecontrib.rules.learners.cn2plus.searching import (
        best_columns,
        for_clean_labels,
        may_be_clean,
        search_rules,
        sized_rules,
    )
    from orangecontrib.rules.learners.cn2plus.textbook_narration import TextbookReporter

    if options.algorithm in OPEN:  # so that a student can tell which column wins a tie
        names = [binned.variable(column).name.casefold() for column in range(binned.n_columns)]
        binned = binned.only(np.array(sorted(range(len(names)), key=names.__getitem__)))
    binned = replace(binned, w=binned.w * stakes[binned.y])
    w = binned.w
    if kept:
        w = binned.merged(weights * binned.cases_per_row) * stakes[binned.y]
        if options.ordered:
            binned = binned.weighted(w)
            w = binned.w
    least, progress = least_cases(fit.dataset) * float(stakes.max()), fit.progress.part(0.1, 0.95)
    groups = fit.dataset.grouping.numbers
    problem, reporter = Problem(binned, w, options, least, groups=groups), None
    if options.max_columns is not None and options.max_columns < binned.n_columns:
        named = {binned.column_named(name) for rule in kept for name in rule.columns}
        columns = best_columns(
            sized_rules(problem, progress.part(0, 0.7)), named, options.max_columns
        )
        if not len(columns):
            return []
        binned, progress = binned.only(columns), progress.part(0.7, 1)
        problem = Problem(binned, w, options, least, problem.costs[columns], groups)
    drafts = None
    if may_be_clean(problem):
        problem, drafts = for_clean_labels(problem, progress.part(0, 0.5 if fit.observer else 1))
        progress = progress.part(0.5, 1)
    if fit.observer:
        in_play = weights if options.ordered else fit.dataset.weights
        kind = TextbookReporter if options.algorithm in OPEN else CoveringReporter
        reporter = kind(fit.observer, problem, kept, in_play)
    if drafts is None or reporter:
        drafts = search_rules(problem, reporter, progress)
    return to_rules(binned, drafts)


def _counted_model(fit: Fit, rules: list[Rule], decision: Decision, least: float) -> RuleModel:
    """The rules with their true counts, and a default rule for the rows that reach it."""
    classes = fit.data.domain.class_var.values
    while True:
        model = RuleModel(fit.data.domain, rules, Rule((), classes[0]), decision)
        model = model.counted_on(fit.dataset, fit.progress.part(0.95, 0.95))
        # A model sets aside rows with all its columns unknown, which the search cannot foresee.
        counts = model.rules.counts
        own = counts[np.arange(len(rules)), model.rules.targets]
        sound = model.rules.expert | ((own > 0) & (own >= counts.max(axis=1)))
        if not sound.all():
            is_list = decision == Decision.FIRST_MATCH
            sound |= raises_its_class(training_evidence(model), is_list)[:-1]
        sound &= model.rules.expert | (own * fit.dataset.cases_per_row >= least - 1e-3)
        if sound.all():
            break
        removed = rules.pop(position := int(sound.argmin()))
        if fit.observer:
            rows = np.flatnonzero(model.matches(fit.data)[:, position] * fit.dataset.weights)
            reason = "On the rows that it decides in the end, it says too little for its class."
            fit.observer(steps.Revised(tuple(rules), position, removed, None, reason, rows))
    return model.with_fitted_default()
