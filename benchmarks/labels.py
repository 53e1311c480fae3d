"""Measure how well wrong labels are found, and what leaving them out gains.

    python -m benchmarks.labels finding FOLDER [--seeds 3]    # beside cleanlab, if it is installed
    python -m benchmarks.labels counting FOLDER [--seeds 1]   # the estimate and its range
    python -m benchmarks.labels genes [--seeds 20]            # ten flips in brown-selected
    python -m benchmarks.labels cleaning FOLDER [--seeds 1]   # Tree and CN2+

A wrong label is another class, drawn by the classes' shares. Scores are means over the tables
in FOLDER; times are geometric means, on one thread, and of the processor rather than the clock.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.classification import TreeLearner
from Orange.data import Table
from Orange.preprocess import Continuize, Impute
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from benchmarks.covering import GROUPS, load_tables
from orangecontrib.rules import CN2PlusLearner, review_labels
from orangecontrib.rules.review.cleaning import CleaningLearner


def plant(data: Table, n_wrong: int, seed: int) -> tuple[Table, np.ndarray]:
    rng, y = np.random.default_rng(seed), data.Y.astype(int)
    wrong = np.zeros(len(y), dtype=bool)
    wrong[rng.choice(len(y), n_wrong, replace=False)] = True
    noisy = data.copy()
    with noisy.unlocked():
        noisy.Y[wrong] = [rng.choice(y[y != label]) for label in y[wrong]]
    return noisy, wrong


def ours(data: Table) -> Callable[[], np.ndarray]:
    return lambda: review_labels(data, n_jobs=1).suspicion


def cleanlab_with_a_forest(data: Table) -> Callable[[], np.ndarray]:
    """Encoding the table is left out of its time."""
    from cleanlab.rank import get_label_quality_scores

    X, y = Continuize()(Impute()(data)).X, np.unique(data.Y, return_inverse=True)[1]

    def find() -> np.ndarray:
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        forest = RandomForestClassifier(100, random_state=0)
        held_out = cross_val_predict(forest, X, y, cv=folds, method="predict_proba")
        return 1 - get_label_quality_scores(y, held_out)

    return find


def finding(name: str, data: Table, seed: int) -> Iterator[dict]:
    noisy, wrong = plant(data, len(data) // 10, seed)
    for peer in [ours, cleanlab_with_a_forest] if find_spec("cleanlab") else [ours]:
        find = peer(noisy)
        start = time.process_time()
        suspicion = find()
        seconds = time.process_time() - start
        score = average_precision_score(wrong, suspicion)
        yield {"table": name, "seed": seed, "peer": peer.__name__, "ap": score, "s": seconds}


def counting(name: str, data: Table, seed: int) -> Iterator[dict]:
    """In per cent of the rows. Labels that were wrong from the start count against us."""
    for percent in (0, 10, 20):
        n_wrong, scale = len(data) * percent // 100, 100 / len(data)
        found = review_labels(plant(data, n_wrong, seed)[0], n_jobs=1)
        if found.beats_chance:
            fewest, most = map(round, found.plausible_wrong)
            figures = {"error": abs(found.estimated_wrong - n_wrong) * scale}
            figures |= {"in range": fewest <= n_wrong <= most, "width": (most - fewest) * scale}
            yield {"table": name, "wrong %": percent} | figures


def cleaning(name: str, data: Table, seed: int, n_folds: int) -> Iterator[dict]:
    """Accuracy on clean test rows. One search serves both learners and both ways of cleaning."""
    learners = {"Tree": TreeLearner(), "CN2+": CN2PlusLearner(n_jobs=1)}
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(data.X, data.Y)
    for fold, (train, test) in enumerate(folds):
        for percent in (0, 10, 20):
            noisy, _ = plant(data[train], len(train) * percent // 100, seed * n_folds + fold)
            found = review_labels(noisy, n_jobs=1)
            ways = {"as given": noisy}
            ways["left out"] = CleaningLearner().apply(noisy, found)
            ways["relabelled"] = CleaningLearner(relabel=True).apply(noisy, found)
            for way, rows in ways.items():
                for title, learner in learners.items():
                    accuracy = (learner(rows)(data[test]) == data.Y[test]).mean()
                    facts = {"table": name, "learner": title, "wrong %": percent, "suspects": way}
                    yield facts | {"accuracy": accuracy}


def genes(n_seeds: int) -> None:
    data, hits = Table("brown-selected"), []
    for seed in range(n_seeds):
        noisy, wrong = plant(data, 10, seed)
        hits.append(wrong[np.argsort(-review_labels(noisy).suspicion)[:12]].sum())
    print(f"Of ten flipped labels, among the first twelve: {np.mean(hits):.2f}, least {min(hits)}")


def report_finding(scores: pd.DataFrame) -> None:
    print(scores.pivot_table(["ap", "s"], "table", "peer").round(3).to_string())
    print(f"\n{scores.pivot_table('ap', 'peer', 'seed', margins=True).round(4).to_string()}")
    print(f"\nSeconds\n{np.exp(np.log(scores.s).groupby(scores.peer).mean()).round(3).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=["finding", "counting", "genes", "cleaning"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--group", choices=GROUPS, default="small")
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--folds", type=int, default=5, help="of cleaning")
    args = parser.parse_args()
    if args.task != "genes" and args.folder is None:
        parser.error("give a folder of tables")
    warnings.simplefilter("ignore")  # of classes with few rows
    threadpool_limits(1)
    if args.task == "genes":
        return genes(args.seeds or 20)
    review_labels(Table("iris"))  # compiling is not timed
    tables = [
        (n, d) for group, n, d in load_tables(args.folder, args.tables) if group == args.group
    ]
    seeds = range(args.seeds or (3 if args.task == "finding" else 1))
    runs = [(name, data, seed) for name, data in tables for seed in seeds]
    if args.task == "finding":
        return report_finding(pd.DataFrame(row for run in runs for row in finding(*run)))
    if args.task == "counting":
        counts = pd.DataFrame(row for run in runs for row in counting(*run))
        return print(counts.groupby("wrong %").mean(numeric_only=True).round(2))
    scores = pd.DataFrame(row for run in runs for row in cleaning(*run, args.folds))
    return print(scores.pivot_table("accuracy", ["learner", "wrong %"], "suspects").round(4))


if __name__ == "__main__":
    main()
