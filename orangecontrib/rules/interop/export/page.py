"""One HTML page that loads nothing and runs nothing."""

from collections.abc import Iterator
from html import escape

import numpy as np

from orangecontrib.rules.core.decision import WEIGHT_NAMES, Decision
from orangecontrib.rules.core.evidence import NO_CLASS, Evidence, MeanEvidence, training_evidence
from orangecontrib.rules.core.language.formatting import RuleFormatter
from orangecontrib.rules.core.language.lexicon import number_text
from orangecontrib.rules.core.language.writing import amount_of, risk_phrase, with_default
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.rule_set import RuleSet
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.core.wording import quantity_text, rows_text
from orangecontrib.rules.interop.export.documents import (
    computed_remark,
    preamble,
)
from orangecontrib.rules.interop.export.writer import EXPORT_VERSION

_PALETTE = ("#46befa", "#ed462f", "#aaf22b", "#f5ae32", "#ffff00", "#ff00ff", "#00ffff", "#8000ff")
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Orange3-Rules, HTML export, format {version}">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 15px/1.45 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em; }}
table {{ border-collapse: collapse; width: 100%; margin: 1.5em 0; }}
th, td {{ text-align: left; vertical-align: top; padding: .45em .6em; }}
tr {{ border-bottom: 1px solid #8884; break-inside: avoid; }}
td, pre {{ white-space: pre-wrap; overflow-wrap: break-word; }}
b, small {{ font-size: 85%; opacity: .7; }}
.number {{ text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }}
.dot {{ display: inline-block; width: .8em; height: .8em; border-radius: 50%; margin-right: .4em; }}
.number small {{ margin-left: .5em; }}
.phrase {{ display: inline-block; }}
.share {{ width: 9em; min-width: 9em; }}
.bar {{ display: flex; height: .9em; margin-top: .3em; }}
.dot, .bar {{ print-color-adjust: exact; -webkit-print-color-adjust: exact; }}
{colours}
</style>
</head>
<body>
<h1>{title}</h1>
{paragraphs}
<table>
<thead><tr>{headings}</tr></thead>
<tbody>
{rows}
</tbody>
</table>
<details><summary>Exact settings</summary><pre>{settings}</pre></details>
</body>
</html>
"""


def html_page(model: RuleModel, progress: Progress) -> str:
    shown = model.in_original_units()
    evidence, formatter = training_evidence(shown), RuleFormatter(shown)
    counted = bool(evidence.counts.any())
    headings = ['<th class="number">#</th>', "<th>Rule</th>"]
    headings.append(f"<th>{escape(shown.domain.class_var.name)}</th>")
    if shown.decision in WEIGHT_NAMES and not shown.is_numeric:
        headings.append(f'<th class="number">{WEIGHT_NAMES[shown.decision]}</th>')
    if counted and shown.is_numeric:
        headings += ['<th class="number">Training rows</th>', "<th>Against the rest</th>"]
    elif counted:
        headings += ["<th>Training rows</th>", '<th class="number">Right in training</th>']
    rows = []
    for index, rule in with_default(shown, progress):
        cells = [*_rule_cells(formatter, index, rule)]
        cells += _evidence_cells(shown, evidence, index, rule) if counted else []
        rows.append(f"<tr>{''.join(cells)}</tr>")
    return _PAGE.format(
        version=EXPORT_VERSION,
        title=escape(model.name),
        colours="\n".join(f".c{i} {{ background: {c}; }}" for i, c in enumerate(_colours(shown))),
        paragraphs="\n".join(f"<p>{text}</p>" for text in _paragraphs(shown, counted)),
        headings="".join(headings),
        rows="\n".join(rows),
        settings=escape("\n".join(line for line in preamble(model) if line[0] != "#")),
    )


def _paragraphs(model: RuleModel, counted: bool) -> Iterator[str]:
    sentences = escape(" ".join(model.sentences))
    yield f"{sentences} An unknown value meets no condition but “is missing”."
    if model.is_numeric:
        yield from _number_paragraphs(model)
    elif model.decision == Decision.POINTS:
        starts = [(i, points) for i, points in enumerate(model.start) if np.isfinite(points)]
        listed = (f"{_class(model, i)}: {number_text(points)}" for i, points in starts)
        yield f"Starting points: &ensp;{' &ensp; '.join(listed)}"
    if counted and not model.is_numeric:
        sizes = (
            f"{_class(model, i)}: {rows_text(rows)}" for i, rows in enumerate(model.prior) if rows
        )
        yield f"Training rows: &ensp;{' &ensp; '.join(sizes)}"
    if counted:
        yield (
            "The figures are counted on the training rows, with 95% intervals. They are "
            "optimistic, and no estimate for new rows."
        )
    texts = [computed_remark(model), *(note.text for note in model.notes)]
    yield from (f"<small>{escape(text)}</small>" for text in texts if text)


def _number_paragraphs(model: RuleModel) -> Iterator[str]:
    if model.decision == Decision.POINTS:
        yield f"Start at {number_text(model.start[0])}."
    if model.floor is not None:
        yield f"Nothing under {number_text(model.floor)} is predicted."
    if model.error_range:
        low, high = (amount_of(error, Decision.POINTS) for error in model.error_range)
        yield f"90% of unseen rows were within {low} to {high} of their prediction."


def _rule_cells(formatter: RuleFormatter, index: int, rule: Rule) -> Iterator[str]:
    model, opening = formatter.model, formatter.opening(index)
    is_default = rule is model.default
    spans = (f'<span class="phrase">{escape(p.text)}</span>' for p in formatter.phrases(index))
    phrases = " <b>AND</b> ".join(spans) or "TRUE"
    wording = "<b>ELSE</b>" if is_default else f"<b>{opening}</b> {phrases}"
    yield f'<td class="number">{"" if is_default else index + 1}</td>'
    yield f"<td>{wording}{' <small>(expert)</small>' * rule.expert}</td>"
    if model.is_numeric:
        yield f'<td class="number">{amount_of(rule.weight, model.decision)}</td>'
        return
    if is_default and model.decision == Decision.NEAREST and index:
        yield "<td>as the nearest rule</td>"
    else:
        risk = f"{risk_phrase(rule, model.rules.classes)} " * rule.risk
        yield f"<td>{risk}{_class(model, model.rules.classes.index(rule.target))}</td>"
    if model.decision in WEIGHT_NAMES:
        sign = "+" * (model.decision == Decision.POINTS and rule.weight >= 0)
        yield f'<td class="number">{sign}{number_text(rule.weight)}</td>'


def _evidence_cells(model: RuleModel, evidence: Evidence, index: int, rule: Rule) -> list[str]:
    if isinstance(evidence, MeanEvidence):
        text, ends = (
            evidence.comparison(index),
            [end[index] for end in evidence.difference_interval],
        )
        if np.isfinite(ends).all():
            low, high = (quantity_text(end, evidence.overall[1], signed=True) for end in ends)
            text += f" <small>difference {low} to {high}</small>"
        return [
            f'<td class="number">{rows_text(evidence.labelled[index])}</td>',
            f"<td>{text}</td>",
        ]
    present = [(i, rows) for i, rows in enumerate(rule.counts) if rows]
    title = escape(", ".join(f"{model.rules.classes[i]}: {rows_text(rows)}" for i, rows in present))
    total = sum(rule.counts)
    parts = "".join(
        f'<span class="c{i}" style="flex:{100 * rows / total:.3f}"></span>' for i, rows in present
    )
    record = ""
    if present and evidence.targets[index] != NO_CLASS:
        low, high = (bound[index] for bound in evidence.interval)
        record = f"{rows_text(evidence.correct[index])} of {rows_text(evidence.labelled[index])}"
        record += f" <small>{100 * low:.0f}–{high:.0%}</small>"
    bar = f'<div class="bar" role="img" title="{title}">{parts}</div>'
    return [f'<td class="share">{bar}</td>', f'<td class="number">{record}</td>']


def _class(model: RuleSet, index: int) -> str:
    return f'<span class="dot c{index}"></span>{escape(model.rules.classes[index])}'


def _colours(model: RuleModel) -> list[str]:
    """Orange's own, which a variable has only once Qt has been loaded; else Orange's first ones."""
    target = model.domain.class_var
    if model.is_numeric:
        return []
    colours = getattr(target, "colors", None)
    if colours is None:
        return [_PALETTE[index % len(_PALETTE)] for index in range(len(target.values))]
    return ["#{:02x}{:02x}{:02x}".format(*map(int, colour)) for colour in colours]
