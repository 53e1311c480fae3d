"""Writing to Orange's reports, which escape nothing themselves."""

from collections.abc import Iterable
from html import escape
from typing import Any

from Orange.widgets.widget import OWWidget

from orangecontrib.rules.core.model import RuleModel

MAX_RULES = 200


def report_items(widget: OWWidget, title: str, items: Iterable[tuple[str, Any]]) -> None:
    pairs = [(escape(name), escape(str(value))) for name, value in items if value is not None]
    if pairs:
        widget.report_items(escape(title), pairs)


def report_rules(widget: OWWidget, model: RuleModel) -> None:
    """The model's text, or for a model of many pages its size."""
    widget.report_name("Rules")
    if len(model.rules) > MAX_RULES:
        widget.report_paragraph(f"{len(model.rules):,} rules; Rule Viewer reports them all.")
    else:
        widget.report_raw(f'<pre style="white-space: pre-wrap">{escape(model.to_text())}</pre>')
