"""Write the example workflows and their data: `python -m doc.make_lessons`.

They are not saved from the canvas, which would record absolute paths and pickle objects that
raise a security prompt on other machines.
"""

import base64
import pickle
import sys
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
from orangewidget.utils.filedialogs import RecentPath

FOLDER = Path(__file__).parents[1] / "orangecontrib" / "rules" / "tutorials"
OURS, STOCK = "orangecontrib.rules.widgets.", "Orange.widgets."
WIDGETS = {
    "Adaptive Rule Ensemble": OURS + "owensemble.OWEnsemble",
    "CN2+": OURS + "owcn2plus.OWCN2Plus",
    "RULES-IS": OURS + "owrulesis.OWRulesIS",
    "Rule Viewer": OURS + "owruleviewer.OWRuleViewer",
    "Relabel Review": OURS + "owrelabelreview.OWRelabelReview",
    "Rule Editor": OURS + "owruleeditor.OWRuleEditor",
    "Combine Models": OURS + "owcombinemodels.OWCombineModels",
    "Rule Replay": OURS + "owrulereplay.OWRuleReplay",
    "Compare Models": OURS + "owcomparemodels.OWCompareModels",
    "File": STOCK + "data.owfile.OWFile",
    "Data Table": STOCK + "data.owtable.OWTable",
    "Data Sampler": STOCK + "data.owdatasampler.OWDataSampler",
    "Randomize": STOCK + "data.owrandomize.OWRandomize",
    "Tree": STOCK + "model.owtree.OWTreeLearner",
    "CN2 Rule Induction": STOCK + "model.owrules.OWRuleLearner",
    "Random Forest": STOCK + "model.owrandomforest.OWRandomForest",
    "Logistic Regression": STOCK + "model.owlogisticregression.OWLogisticRegression",
    "Test and Score": STOCK + "evaluate.owtestandscore.OWTestAndScore",
    "Confusion Matrix": STOCK + "evaluate.owconfusionmatrix.OWConfusionMatrix",
}
COLUMN, ROW, MARGIN = 190, 105, 80
FIVE_FOLDS = {"resampling": 0, "n_folds": 2}
ON_TRAINING_ROWS = {"resampling": 4}
FOREST = {"n_estimators": 100, "use_random_state": True}


class Lesson:
    """Places are (column, row) on a grid."""

    def __init__(self, name, title, description):
        self.name, self.ids = name, {}
        title = f"Rules {name[0]}: {title}"
        self.root = ET.Element("scheme", version="2.0", title=title, description=description)
        self.parts = {
            tag: ET.SubElement(self.root, tag)
            for tag in ("nodes", "links", "annotations", "thumbnail", "node_properties")
        }

    def add(self, kind, column, row, title=None, **settings):
        title = title or kind
        self.ids[title] = number = str(len(self.ids))
        project = "Orange3-Rules" if WIDGETS[kind].startswith(OURS) else "Orange3"
        position = str((float(MARGIN + COLUMN * column), float(MARGIN + ROW * row)))
        facts = {"qualified_name": WIDGETS[kind], "project_name": project, "position": position}
        ET.SubElement(self.parts["nodes"], "node", facts, id=number, name=kind, title=title)
        stored = ET.SubElement(self.parts["node_properties"], "properties", node_id=number)
        settings = {"__version__": VERSIONS.get(kind, 1), **settings}
        if kind == "File":
            stored.set("format", "pickle")
            stored.text = base64.b64encode(pickle.dumps(settings, protocol=4)).decode()
        else:
            stored.set("format", "literal")
            stored.text = repr(settings)
        return title

    def file(self, name, column, row, title="File"):
        prefix = "basedir" if name in TABLES else "sample-datasets"
        return self.add("File", column, row, title, recent_paths=[RecentPath("", prefix, name)])

    def link(self, sources, output, sinks, input_=None):
        for source in sources if isinstance(sources, list) else [sources]:
            for sink in sinks if isinstance(sinks, list) else [sinks]:
                ends = {"source_node_id": self.ids[source], "sink_node_id": self.ids[sink]}
                ends |= {"source_channel": output, "sink_channel": input_ or output}
                number = str(len(self.parts["links"]))
                ET.SubElement(self.parts["links"], "link", ends, id=number, enabled="true")

    def say(self, column, row, text, width=1.0):
        corner = MARGIN + COLUMN * column - 70, MARGIN + ROW * row - 30
        box = *corner, COLUMN * width - 20, 18 * (1 + len(text) // int(21 * width))
        style = {"type": "text/plain", "font-family": "Helvetica", "font-size": "14"}
        number, notes = str(len(self.parts["annotations"])), self.parts["annotations"]
        ET.SubElement(notes, "text", style, id=number, rect=str(tuple(map(float, box)))).text = text

    def text(self):
        ET.indent(self.root)
        return ET.tostring(self.root, "unicode", xml_declaration=True) + "\n"


# The settings versions that these workflows are written in; later widgets migrate them.
VERSIONS = {"Test and Score": 4, "Data Sampler": 2, "Logistic Regression": 2}


def tour():
    lesson = Lesson(
        "1-tour", "A tour", "Three rule learners beside Tree and CN2, on heart disease."
    )
    data = lesson.file("heart_disease.tab", 0, 1)
    kinds = "Adaptive Rule Ensemble", "CN2+", "RULES-IS", "Tree", "CN2 Rule Induction"
    learners = [lesson.add(kind, 1.2, row) for row, kind in enumerate(kinds)]
    viewer = lesson.add("Rule Viewer", 2.8, 0.4)
    judges = [
        lesson.add("Test and Score", 2.8, 2, **FIVE_FOLDS),
        lesson.add("Compare Models", 2.8, 3.6),
    ]
    lesson.link(data, "Data", [learners[0], viewer, *judges])
    lesson.link(learners[0], "Model", viewer)
    lesson.link(learners, "Learner", judges)
    lesson.say(0, 2.1, "303 patients. Double-click to choose your own file.")
    lesson.say(3.5, 0.3, "1. Double-click to read the rules. Each has its evidence beside it.", 1.4)
    lesson.say(3.5, 1.9, "2. How well does each learner do on patients that it has not seen?", 1.4)
    lesson.say(3.5, 3.5, "3. Set that accuracy against how much there is to read.", 1.4)
    return lesson


def genes():
    lesson = Lesson("2-genes", "Genes", "A short model of gene function, and how far to trust it.")
    data, learner = (
        lesson.file("brown-selected.tab", 0, 1.5),
        lesson.add("Adaptive Rule Ensemble", 1.1, 0.3),
    )
    viewer = lesson.add("Rule Viewer", 2.4, 0)
    flattering = lesson.add("Test and Score", 2.4, 1.5, "Training score", **ON_TRAINING_ROWS)
    honest = lesson.add("Test and Score", 2.4, 3, "Honest score", **FIVE_FOLDS)
    lesson.link(data, "Data", [learner, viewer, flattering, honest])
    lesson.link(learner, "Model", viewer)
    lesson.link(learner, "Learner", [flattering, honest])
    lesson.say(0, 2.6, "186 yeast genes of three functions, measured in 79 experiments.")
    text = "1. Read the rules, then check their stability. Many experiments say the same, so a"
    lesson.say(3.1, -0.1, f"{text} rule may come back on other columns.", 1.8)
    lesson.say(3.1, 1.4, "2. Scored on the rows that it learned from, any model looks good.", 1.8)
    lesson.say(3.1, 2.9, "3. Cross-validation scores it on other rows. Quote this figure.", 1.8)
    return lesson


def replay():
    lesson = Lesson("3-replay", "How rules are learned", "Watch three learners at work on iris.")
    data = lesson.file("iris.tab", 0, 1.9)
    ideas = {
        "CN2+": ("Covering", "Find a good rule, remove its rows, and repeat."),
        "RULES-IS": ("Immune network", "Start from single rows and grow boxes until one errs."),
        "Adaptive Rule Ensemble": (
            "Boosting",
            "Each tree attends to the rows that the last got wrong.",
        ),
    }
    for row, (kind, (title, idea)) in enumerate(ideas.items()):
        learner = lesson.add(kind, 1.1, 1.4 * row)
        screen = lesson.add("Rule Replay", 2.2, 1.4 * row + 0.5, title)
        lesson.link(data, "Data", screen)
        lesson.link(learner, "Learner", screen)
        lesson.say(2.9, 1.4 * row + 0.4, f"{idea} Open it and press Play.", 1.7)
    return lesson


def labels():
    lesson = Lesson("4-wrong-labels", "Wrong labels", "Find suspect labels, and decide about each.")
    data = lesson.file("brown-selected.tab", 0, 1)
    spoiled = lesson.add("Randomize", 0.9, 1, "Spoil some labels", scope_prop=10, random_seed=True)
    review = lesson.add("Relabel Review", 2, 1)
    corrected, log = (
        lesson.add("Data Table", 3.2, r, t) for r, t in ((0, "Corrected"), (1, "Audit log"))
    )
    tree, judge = lesson.add("Tree", 0.9, 2.2), lesson.add("Test and Score", 3.2, 2.8, **FIVE_FOLDS)
    lesson.link(data, "Data", spoiled)
    lesson.link(spoiled, "Data", [review, judge])
    lesson.link(review, "Corrected Data", corrected, "Data")
    lesson.link(review, "Audit Log", log, "Data")
    lesson.link(tree, "Learner", [review, judge])
    lesson.link(review, "Learner", judge)
    lesson.say(0.3, -0.1, "A tenth of the genes swap labels.")
    lesson.say(1.7, -0.4, "1. Open the queue. Nothing changes until you decide.")
    lesson.say(3.8, 0.4, "2. Your decisions arrive here, and are saved with the workflow.", 1.3)
    text = "3. Scoring on cleaned data would flatter a model. Here a tree cleans only its own"
    lesson.say(3.8, 2.4, f"{text} training rows, beside a plain one.", 1.3)
    return lesson


def hypothesis():
    lesson = Lesson("5-hypothesis", "From a hypothesis", "Tune a rule and join it with a forest.")
    data = lesson.file("heart_disease.tab", 0, 1.5)
    text = (
        "# Painless patients whose heart stays slow, or whose ECG sinks, are at risk.\n"
        "IF chest pain = asymptomatic AND max HR < tune(110, 180) THEN diameter narrowing = 1\n"
        "IF ST by exercise > tune(1, 4) THEN diameter narrowing = 1\n"
        "ELSE diameter narrowing = 0\n"
    )
    editor = lesson.add("Rule Editor", 1.1, 0, text=text, learner_name="Hypothesis")
    forest = lesson.add("Random Forest", 1.1, 3, **FOREST)
    both = lesson.add("Combine Models", 2.1, 0.9, way=2, target="1")
    judge, matrix = (
        lesson.add("Test and Score", 3.1, 2, **FIVE_FOLDS),
        lesson.add("Confusion Matrix", 4.1, 2),
    )
    lesson.link(data, "Data", [editor, both, judge])
    lesson.link(editor, "Learner", both, "Rule Learner")
    lesson.link(forest, "Learner", both, "Other Learner")
    lesson.link([editor, forest, both], "Learner", judge)
    lesson.link(judge, "Evaluation Results", matrix)
    lesson.say(-0.05, -0.3, "1. State what you believe. The data fills in each tune(...).", 0.9)
    text = "2. Call a patient ill if the rules or the forest say so: fewer are missed,"
    lesson.say(2.5, -0.3, f"{text} at the price of more false alarms.", 1.8)
    lesson.say(
        3.1, 2.9, "3. Thresholds are tuned anew in each fold. Count the missed patients.", 1.8
    )
    return lesson


def bias():
    lesson = Lesson("6-inductive-bias", "Inductive bias", "No learner wins everywhere.")
    learners = [lesson.add("CN2+", 1, 0.75), lesson.add("Logistic Regression", 1, 1.75)]
    for row, name in (0, "Boxes"), (2.5, "Diagonal"):
        data = lesson.file(f"{name.lower()}.tab", 0, row, name)
        screen = lesson.add("Compare Models", 2.1, row, f"Compare on {name.lower()}")
        lesson.link(data, "Data", screen)
        lesson.link(learners, "Learner", screen)
    for row, name, title in (3.7, "numbers", "Numbers"), (4.7, "numbers-recoded", "Recoded"):
        data = lesson.file(f"{name}.tab", 0, row, title)
        learner = lesson.add("CN2+", 1, row, f"CN2+ on {title.lower()}")
        viewer = lesson.add("Rule Viewer", 2.1, row, f"Rules for {title.lower()}")
        lesson.link(data, "Data", learner)
        lesson.link(learner, "Model", viewer)
    lesson.say(2.8, -0.1, "1. Rules draw boxes, so they win where the truth is made of boxes.", 2)
    lesson.say(2.8, 2.4, "2. A diagonal takes a staircase of rules, but only one line.", 2)
    lesson.say(2.8, 3.6, "3. Even or odd? No threshold on a number can tell.", 2)
    lesson.say(2.8, 4.6, "4. Add the remainder after dividing by two, and one rule does it.", 2)
    return lesson


def memory():
    lesson = Lesson("7-memory", "New data arrives", "RULES-IS goes on from its memory.")
    data = lesson.file("zoo.tab", 0, 1.2)
    sampler = lesson.add("Data Sampler", 0.9, 1.2, sampleSizePercentage=30, use_seed=True)
    first, later = (
        lesson.add("RULES-IS", 1.9, 0, "First animals"),
        lesson.add("RULES-IS", 2.5, 2.4, "Later animals"),
    )
    before, after = (
        lesson.add("Rule Viewer", 3.4, r, t) for r, t in ((0, "Rules before"), (2.4, "Rules after"))
    )
    lesson.link(data, "Data", sampler)
    lesson.link(sampler, "Data Sample", first, "Data")
    lesson.link(sampler, "Remaining Data", later, "Data")
    lesson.link(first, "Memory", later)
    lesson.link(first, "Model", before)
    lesson.link(later, "Model", after)
    lesson.say(0.1, 0, "1. Three in ten animals are known at first.", 1.3)
    lesson.say(0.7, 2.5, "2. The others extend the network that the first ones made.", 1.3)
    text = "3. Compare the rules. The memory holds the training rows, so test only on rows"
    lesson.say(3.1, 0.9, f"{text} that it has never seen.", 1.6)
    return lesson


def _tab(columns, target, rows):
    lines = [[*columns, target], [*"c" * len(columns), "d"], [*[""] * len(columns), "class"], *rows]
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


def _plane(inside):
    points = np.random.RandomState(0).randint(0, 1000, (300, 2)) / 100
    return _tab(
        "xy", "colour", [(x, y, "red" if inside(x, y) else "blue") for x, y in points.tolist()]
    )


_NUMBERS = [(n, n % 2, "odd" if n % 2 else "even") for n in range(1, 201)]
TABLES = {
    "boxes.tab": _plane(lambda x, y: (1 < x < 5 and 1 < y < 5) or (x > 6 and y > 5)),
    "diagonal.tab": _plane(lambda x, y: y > x),
    "numbers.tab": _tab(["number"], "parity", [row[::2] for row in _NUMBERS]),
    "numbers-recoded.tab": _tab(["number", "remainder"], "parity", _NUMBERS),
}


def files():
    lessons = [make() for make in (tour, genes, replay, labels, hypothesis, bias, memory)]
    return TABLES | {f"{lesson.name}.ows": lesson.text() for lesson in lessons}


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
        print(name, file=sys.stderr)
