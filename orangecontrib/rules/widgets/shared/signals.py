"""Signal types of this add-on, with their summaries for the status bar."""

from orangewidget.utils.signals import PartialSummary, summarize

from orangecontrib.rules.core.knowledge import Knowledge

__all__ = ["Knowledge"]


@summarize.register(Knowledge)
def _summarize_knowledge(knowledge: Knowledge) -> PartialSummary:
    sizes = {
        "Rules to keep": len(knowledge.rules),
        "Columns never to use": len(knowledge.never),
        "Preferred columns": len(knowledge.prefer),
        "Columns with cut points": len(knowledge.cuts),
        "Directions": len(knowledge.directions),
    }
    details = "<br/>".join(f"{name}: {size}" for name, size in sizes.items() if size)
    return PartialSummary(sum(sizes.values()), details or "No knowledge")
