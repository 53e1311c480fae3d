"""Measure RULES-IS: the authors' two examples, the cost of new rows, and growth with size.

    python -m benchmarks.immune FOLDER [examples] [memory] [growth]

FOLDER holds season, iris, adult and letter as `.tab.gz`. Times are CPU seconds on one thread.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from sklearn.model_selection import StratifiedShuffleSplit

from orangecontrib.rules import RuleModel, RulesISLearner

LEARNER = RulesISLearner(n_jobs=1)


def accuracy(model: RuleModel, data: Table) -> float:
    return float((model(data) == data.Y).mean())


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def examples(folder: Path) -> None:
    season = Table(str(folder / "season.tab.gz"))
    model = LEARNER(season)
    print(f"season (reconstructed): {len(model.rules)} rules, {accuracy(model, season):.0%} right")
    iris, means = Table(str(folder / "iris.tab.gz")), []
    print("iris, means of 50 splits into 70 and 80 rows\n seed  rules  training  unseen")
    for seed in range(10):  # one draw of 50 splits still varies by about 0.3 points
        scores = []
        splits = StratifiedShuffleSplit(50, train_size=70, test_size=80, random_state=seed)
        for train, test in splits.split(iris.X, iris.Y):
            model = LEARNER(iris[train])
            scores.append([len(model.rules), *(accuracy(model, iris[r]) for r in (train, test))])
        means.append(np.mean(scores, axis=0))
        print("{:5} {:6.2f} {:9.2%} {:7.2%}".format(seed, *means[-1]))
    print("  all {:6.2f} {:9.2%} {:7.2%}".format(*np.mean(means, axis=0)))


def memory(folder: Path) -> None:
    print("Adding 1% more rows ten times, each to the network that the last gave")
    for name in ("adult", "letter"):
        data = Table(str(folder / f"{name}.tab.gz"))
        data = data[np.random.default_rng(0).permutation(len(data))]
        first = len(data) * 10 // 11
        full = seconds(partial(LEARNER, data[:first]))
        network, shares = LEARNER.train(data[:first])[1], []
        for rows in np.array_split(np.arange(first, len(data)), 10):
            learner, new = RulesISLearner(memory=network, n_jobs=1), data[rows]
            start = time.process_time()
            network = learner.train(new)[1]
            shares.append((time.process_time() - start) / full)
        listed = " ".join(f"{share:.3f}" for share in shares)
        print(f"{name}: full fit {full:.2f} s; shares of it {listed}; mean {np.mean(shares):.3f}")


def generated(n_rows: int, n_columns: int) -> Table:
    """Two classes, parted by a slope and a corner, with a tenth of the labels wrong."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = ((X[:, 0] + X[:, 1] > 1) | (X[:, 2] > 0) & (X[:, 3] > 0.5)) ^ (rng.random(n_rows) < 0.1)
    features = [ContinuousVariable(f"x{column}") for column in range(n_columns)]
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("no", "yes"))), X, y)


def growth(_: Path) -> None:
    tall = [(10**power, 30) for power in range(2, 7)]
    for shapes in (tall, [(200, 5 * 10**power) for power in range(1, 5)]):
        previous = np.nan
        for shape in shapes:
            took = seconds(partial(LEARNER, generated(*shape)), 3 if np.prod(shape) < 1e6 else 1)
            print(f"{shape[0]:9,} x {shape[1]:6,}: {took:6.2f} s, {took / previous:4.1f} times")
            previous = took


def main() -> None:
    parts = {part.__name__: part for part in (examples, memory, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {min(unknown)}")
    LEARNER(generated(200, 5))  # compile the kernels
    for name in arguments.parts:
        parts[name](arguments.folder)


if __name__ == "__main__":
    main()
