"""How much the ensemble's rules change with its seed, on the same rows.

    python -m benchmarks.steadiness FOLDER

Eight seeds are fitted to four fifths of each small table, and compared in pairs on the last fifth.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.folders import load_group
from orangecontrib.rules import AdaptiveRuleEnsembleLearner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    pairs = []
    for _, data in load_group(parser.parse_args().folder, "small"):
        is_test = np.arange(len(data)) % 5 == 0
        models = [AdaptiveRuleEnsembleLearner(random_state=s)(data[~is_test]) for s in range(8)]
        for pair in combinations(models, 2):
            first, second = ({frozenset(rule.columns) for rule in m.rules} for m in pair)
            sizes = [max(len(model.rules), 1) for model in pair]
            differing = np.not_equal(*(model(data[is_test]) for model in pair)).mean()
            shared = len(first & second) / max(len(first | second), 1)
            pairs.append((shared, differing, max(sizes) / min(sizes)))
    titles = ["rules shared, by their columns", "predictions that differ", "ratio of sizes"]
    print(pd.DataFrame(pairs, columns=titles).agg(["mean", "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
