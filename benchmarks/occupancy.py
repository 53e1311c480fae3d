"""One tuned rule against a fixed one and a random forest: `python -m benchmarks.occupancy FOLDER`.

FOLDER holds occupancy-train.tab.gz and occupancy-test.tab.gz, the room measurements of Candanedo
and Feldheim (2016), with the target Occupancy.
"""

import argparse
import time
from pathlib import Path
from statistics import median

from Orange.classification import RandomForestLearner
from Orange.data import Table

from orangecontrib.rules import ExpertRulesLearner

RULES = "IF {} THEN Occupancy = 1\nELSE Occupancy = 0"
CONDITIONS = (
    "Light > 100",
    "Light > tune(250, 750)",
    "Light > tune(250, 750) AND CO2 > tune(400, 1000)",
)
REPEATS = 7


def main(folder: Path) -> None:
    train, test = (Table(str(folder / f"occupancy-{part}.tab.gz")) for part in ("train", "test"))
    learners = {condition: ExpertRulesLearner(RULES.format(condition)) for condition in CONDITIONS}
    learners["random forest, 100 trees"] = RandomForestLearner(n_estimators=100, random_state=0)
    for name, learner in learners.items():
        seconds = []
        for _ in range(REPEATS):
            start = time.process_time()
            model = learner(train)
            seconds.append(time.process_time() - start)
        accuracy = (model(test) == test.Y).mean()
        print(f"{name}: test accuracy {accuracy:.4f}, fit {1000 * median(seconds):.1f} ms of CPU")
        for note in getattr(model, "notes", ()):
            print(f"    {note.text}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
