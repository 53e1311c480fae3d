"""Exports for people to read: rule text, and a table with a row for each rule."""

import csv
import io
from collections.abc import Iterator

from orangecontrib.rules.core.cells import to_cell
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.language.lexicon import name_text
from orangecontrib.rules.core.language.printing import Printer, header_lines, rule_lines
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.interop.export.columns import is_computed

WEIGHT_TITLES = {Decision.POINTS: "Points", Decision.VOTE: "Weight"}


def rule_text(model: RuleModel, progress: Progress) -> str:
    shown = model.in_original_units()
    lines = rule_lines(shown, (index for index, _ in with_default(shown, progress)))
    return "\n".join([*preamble(model), "", *lines, ""])


def csv_table(model: RuleModel, progress: Progress) -> str:
    """What belongs to no rule, such as the starting points, stands in the first row's last cell."""
    shown = model.in_original_units()
    printer, weighted = Printer(shown.domain), shown.decision in WEIGHT_TITLES
    titles = ["Rule", "IF", "THEN", *([WEIGHT_TITLES[shown.decision]] if weighted else [])]
    titles += [f"Training rows: {name}" for name in shown.rules.classes]
    lines = (line for line in preamble(model) if not line.startswith("# Brackets"))
    about = " | ".join(line.removeprefix("# ") for line in lines)
    out = io.StringIO()
    table = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)  # whichever separator a reader assumes
    table.writerow([*titles, "Expert", "How the rules decide"])
    for index, rule in with_default(shown, progress):
        is_default = rule is shown.default
        label = ["ELSE", ""] if is_default else [index + 1, to_cell(printer.terms(rule.conditions))]
        numbers = [*[rule.weight] * weighted, *rule.counts]
        ending = ["yes" * rule.expert, "" if index else about]
        table.writerow([*label, to_cell(rule.target), *map(_plain, numbers), *ending])
    return out.getvalue()


def with_default(model: RuleModel, progress: Progress) -> Iterator[tuple[int, Rule]]:
    for index, rule in enumerate(model.rules):
        progress(index / len(model.rules))
        yield index, rule
    yield len(model.rules), model.default


def preamble(model: RuleModel) -> list[str]:
    """The header of the model's text, and a comment on columns that are not as they were read."""
    lines = list(header_lines(model))
    if remark := computed_remark(model.in_original_units()):
        lines.insert(1, f"# {remark}")
    return lines


def computed_remark(model: RuleModel) -> str:
    names = [name_text(name) for name in model.rules.columns if is_computed(model.domain[name])]
    return f"These columns were computed or changed in Orange: {', '.join(names)}." if names else ""


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else float(number)
