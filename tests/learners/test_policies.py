"""The refits from which a policy's threshold comes."""

import numpy as np
import pytest

from orangecontrib.rules import Policy
from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.progress import SILENT
from orangecontrib.rules.learners.policies import fit_policy
from tests.tables import table


@pytest.mark.parametrize(
    ("n_rows", "share", "goal", "group_size", "n_refits"),
    [
        (2_000, 0.3, "sensitivity", 1, 5),
        (19_000, 0.9, "sensitivity", 1, 3),
        (30_000, 0.02, "sensitivity", 1, 3),
        (30_000, 0.02, "specificity", 1, 2),
        (80_000, 0.5, "sensitivity", 1, 1),
        (80_000, 0.5, "sensitivity", 50, 3),
    ],
)
def test_refits_end_once_enough_sought_cases_are_held_out(
    n_rows, share, goal, group_size, n_refits
):
    rng, refits = np.random.default_rng(0), []
    risks = rng.beta(2 * share, 2 * (1 - share), n_rows)
    y = rng.random(n_rows) < risks
    data = table({"risk": risks, "site": np.arange(n_rows) // group_size}, y)

    def refit_risks(target, fold, progress):
        refits.append(fold)
        return fold.test().table.X[:, 0]

    dataset = Dataset(data, "site" if group_size > 1 else None)
    policy = fit_policy(Policy(target="yes", **{goal: 0.9}), dataset, refit_risks, [], SILENT)
    reached = risks[y] >= policy.cutoff if goal == "sensitivity" else risks[~y] < policy.cutoff
    assert len(refits) == n_refits and reached.mean() == pytest.approx(0.9, abs=0.02)
