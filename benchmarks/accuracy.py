"""Cross-validated accuracy and size on the tables in a folder.

    python -m benchmarks.accuracy FOLDER [--groups small wide large] [--learners ensemble ...]

Five stratified folds. Scores are means over the seeds and a group's tables; sizes are geometric
means over the tables.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.base import Learner
from Orange.classification import RandomForestLearner
from Orange.data import Table
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.covering import GROUPS, by_group, load_tables
from orangecontrib.rules import AdaptiveRuleEnsembleLearner, CN2PlusLearner, RulesISLearner

LEARNERS = {
    "ensemble": AdaptiveRuleEnsembleLearner(),
    "pool": AdaptiveRuleEnsembleLearner(condense=False),
    "cn2plus": CN2PlusLearner(),
    "rulesis": RulesISLearner(),
    "forest": RandomForestLearner(n_estimators=100, random_state=0),
}


def measure(learner: Learner, data: Table, seed: int) -> dict[str, float]:
    y = data.Y.astype(int)
    values, shares = np.zeros(len(y)), np.zeros((len(y), len(data.domain.class_var.values)))
    sizes = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(data.X, y):
        model = learner(data[train])
        values[test], shares[test] = model(data[test], model.ValueProbs)
        sizes.append((len(model.rules), model.n_conditions) if hasattr(model, "rules") else (0, 0))
    rules, conditions = np.mean(sizes, axis=0)
    return {
        "accuracy": (values == y).mean(),
        "balanced": balanced_accuracy_score(y, values),
        "brier": ((shares - np.eye(shares.shape[1])[y]) ** 2).sum(axis=1).mean(),
        "rules": max(rules, 1),
        "conditions": max(conditions, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=["small"])
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS)[:4])
    parser.add_argument("--skip", nargs="+", default=[], help="tables whose names start so")
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="of the folds")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {
        (name, group, table): pd.DataFrame(
            measure(LEARNERS[name], data, seed) for seed in args.seed
        ).mean()
        for group, table, data in load_tables(args.folder, None)
        if group in args.groups and not table.startswith(tuple(args.skip))
        for name in args.learners
    }
    scores = pd.DataFrame(rows).T.rename_axis(["learner", "group", "table"])
    for name, own in scores.groupby("learner"):
        summary = own.groupby("group").mean()
        summary[["rules", "conditions"]] = by_group(own[["rules", "conditions"]])
        print(f"\n{name}\n{own.droplevel(0).round(3).to_string()}\n{summary.round(4).to_string()}")


if __name__ == "__main__":
    main()
