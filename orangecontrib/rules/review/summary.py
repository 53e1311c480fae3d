"""The state of a review in words, for the widget and its report."""

from orangecontrib.rules.core.wording import counted
from orangecontrib.rules.review.decisions import Action, LabelDecision
from orangecontrib.rules.review.findings import NO_GROUP, Findings
from orangecontrib.rules.review.identity import Status
from orangecontrib.rules.review.placement import Placement

_DONE = {
    Action.KEEP: "kept",
    Action.ACCEPT: "accepted",
    Action.CHANGE: "changed",
    Action.UNKNOWN: "marked unknown",
    Action.EXCLUDE: "excluded",
    Action.WITHDRAW: "withdrawn",
}
_CAUSES = {
    Status.ABSENT: "the row is not in this data, or its columns have changed",
    Status.LABEL_CHANGED: "the row's label has changed at the source",
    Status.AMBIGUOUS: "several rows could be meant",
    Status.NO_CLASS: "the target lacks the new class",
    Status.OTHER_TARGET: "made for another target",
}


def chance_text(chance: float) -> str:
    """A percentage that never claims certainty."""
    return ">99%" if chance > 0.99 else "<1%" if 0 < chance < 0.01 else f"{chance:.0%}"


def decision_text(decision: LabelDecision) -> str:
    done = _DONE[decision.action]
    return f"{done} → {decision.new}" if decision.action.relabels else done


def findings_lines(findings: Findings) -> list[str]:
    lines = ["No model beats chance."]
    if findings.beats_chance:
        wrong = round(findings.estimated_wrong)
        share = findings.estimated_wrong / len(findings.suspicion)
        fewest, most = map(round, findings.plausible_wrong)
        lines = [f"About {counted(wrong, 'wrong label')} ({share:.1%})."]
        lines = lines if wrong else ["No sign of wrong labels."]
        if fewest < most:
            lines.append(f"Plausible: {fewest:,} to {most:,}.")
    if contradictory := int((findings.contradiction != NO_GROUP).sum()):
        groups = counted(int(findings.contradiction.max()) + 1, "group")
        lines.append(f"{counted(contradictory, 'contradictory row')} in {groups}.")
    return lines


def progress_lines(placement: Placement, findings: Findings | None) -> list[str]:
    lines = []
    if findings and len(findings.suspects):
        rows = list(placement.by_row)
        decided = int(findings.is_suspect[rows].sum())
        lines.append(f"{decided:,} of {counted(len(findings.suspects), 'suspect')} decided.")
    actions = placement.actions()
    if tally := [f"{actions[action]:,} {_DONE[action]}" for action in Action if actions[action]]:
        lines.append(f"{', '.join(tally)}.")
    return lines


def unapplied_text(placement: Placement) -> str:
    """Empty if all standing decisions are applied or in conflict."""
    causes = placement.unapplied()
    if not causes:
        return ""
    headline = f"{counted(causes.total(), 'decision')} kept but not applied"
    if placement.index is None:
        return f"{headline}: there is no data."
    if len(causes) == 1:
        return f"{headline}: {_CAUSES[next(iter(causes))]}."
    return "\n".join(
        [f"{headline}.", *(f"{n:,}: {_CAUSES[cause]}." for cause, n in causes.items())]
    )
