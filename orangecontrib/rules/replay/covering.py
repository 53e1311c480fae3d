"""The steps of CN2+ in words."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.core.wording import counted, quoted
from orangecontrib.rules.learners.cn2plus import steps
from orangecontrib.rules.learners.cn2plus.options import ALGORITHMS, Options
from orangecontrib.rules.learners.cn2plus.scores import Baseline
from orangecontrib.rules.replay.arithmetic import (
    failure_working,
    fraction,
    score_working,
    shortfall,
)
from orangecontrib.rules.replay.context import bars_panel, figure
from orangecontrib.rules.replay.frame_builder import FrameBuilder
from orangecontrib.rules.replay.frames import Bar, Bars, Coverage, Mark, Panel, Role
from orangecontrib.rules.replay.recorder import Outline

COVERING, PRUNING = "Covering", "Pruning"
TIGHTENED = " Its last condition narrows an earlier one, and takes its place."
FADED_UNDER = 0.5  # of a row's own weight
FADING = "Size shows weight; rows fade once it has halved."
ONLY_THE_BEAM = "With so many columns, no candidates outside the beam are shown."


class CoveringFrames(FrameBuilder):
    outline = Outline(
        {steps.BeamLevel: COVERING, steps.Revised: PRUNING},
        (steps.Started, steps.Sorted, steps.Added, steps.Finished),
    )
    searching, revising = COVERING, PRUNING  # the phases

    def begin(self) -> None:
        self._options = Options.of(self.learner)
        self._rules: tuple[Rule, ...] = ()
        self._searches = 0
        self._weights: np.ndarray | None = None
        self._measure = self._options.measure
        dataset = self.context.dataset
        rarest = dataset.classes[dataset.class_weights[dataset.classes].argmin()]
        self._target = self.context.classes[rarest]  # whose coverage space is shown

    def ending(self) -> tuple[Sequence[Rule], Panel]:
        return self._rules, self._rule_bars(self.steps[-1].model.rules)

    def on_started(self, step: steps.Started) -> None:
        self._decision, self._first_weights = step.decision, step.weights
        self._cases = step.cases
        self._take(step, self.searching)
        self._weigh(step.weights)
        given = counted(len(step.rules), "rule") + " from the expert" if step.rules else "no rule"
        name = ALGORITHMS[self._options.algorithm]
        self.add("Start", f"{name} starts with {self.context.opening()} and {given}.", self._plan())

    def _plan(self) -> str:
        if self._options.any_class:
            return "Each search is for the best rule of any class."
        if self._options.removes_rows:
            return "Classes are learned from the rarest on; the commonest is left to the default."
        return "Each class in turn gets rules against all the others."

    def on_beamlevel(self, step: steps.BeamLevel) -> None:
        if step.length == 1:
            self._searches += 1
        self._aim_at(step.cloud.target)
        self._level = step
        if not step.is_listed and ONLY_THE_BEAM not in self.limits:
            self.limits.append(ONLY_THE_BEAM)
        if step.rejected:
            self._tell_rejected(step)
        if step.improved or step.candidates:
            self._tell_beam(step)

    def _tell_rejected(self, step: steps.BeamLevel) -> None:
        context, first = self.context, step.rejected[0]
        top, rules = first.candidate, [rejection.candidate.rule for rejection in step.rejected]
        bars = [
            self._bar(r.candidate, r is first)._replace(note=f"{r.test}: {shortfall(r)}")
            for r in step.rejected
        ]
        verdict = "None passes the tests."
        if step.best is not None:
            verdict = f"They would beat the best that passes, with {figure(step.best.score)}."
        self.add(
            "Rejected",
            f"{self._opening(step)} the highest score, {figure(top.score)}, is that of "
            f"{self._named(step, top)}, but it fails the {first.test} test.",
            failure_working(first, self._options),
            panel=bars_panel(
                f"Rejected: {step.n_rejected:,} of {step.n_candidates:,}", bars, verdict
            ),
            boxes=self.standing["boxes"]
            + context.boxes(Role.RIVAL, rules[1:])
            + context.boxes(Role.REFUSED, rules[:1]),
            find_rows=context.finder(top.rule, self._weights),
            rows_are="covered by that candidate",
            columns=context.columns(top.rule),
            coverage=self._level_coverage(step, None),
            detail=self.is_familiar("Rejected"),
        )

    def _tell_beam(self, step: steps.BeamLevel) -> None:
        context, best = self.context, step.best
        top = best if best and step.improved else step.candidates[0]
        named = f"{self._named(step, top)}, which scores {figure(top.score)}."
        passing = " that passes" * (bool(step.rejected) or not step.is_listed)
        if step.improved:
            sentence = f"the best candidate{passing} is {named}"
        elif best is None:
            sentence = f"no candidate passes the tests. The beam is led by {named}"
        else:
            sentence = (
                f"nothing{passing} beats the shorter rule's "
                f"{figure(best.score)}. The beam is led by {named}"
            )
        remark = "No candidate passes the tests yet."
        if best is not None:
            remark = (
                f"Best so far: {context.test(best.rule.conditions)}, with {figure(best.score)}."
            )
            remark += " Pure rules leave the beam." * (
                step.improved and best.hits >= best.total - 1e-9
            )
        bars = [self._bar(c, c.rule == top.rule) for c in step.candidates]
        title = "The beam: rows right · score" if bars else "The beam is empty, so the search ends"
        rivals = context.boxes(Role.RIVAL, (c.rule for c in step.candidates if c.rule != top.rule))
        self.add(
            "Beam",
            f"{self._opening(step)} {sentence}",
            self._arithmetic(top) + TIGHTENED * top.tightens,
            panel=bars_panel(title, bars, remark),
            boxes=self.standing["boxes"] + rivals + context.boxes(Role.CURRENT, [top.rule]),
            find_rows=context.finder(top.rule, self._weights),
            rows_are="covered by that candidate",
            columns=context.columns(top.rule),
            coverage=self._level_coverage(step, top),
            detail=self._searches > 1,
        )

    def _opening(self, step: steps.BeamLevel) -> str:
        if step.target is None:
            return f"At depth {step.length},"
        return f"For {quoted(step.target)} at depth {step.length},"

    def _named(self, step: steps.BeamLevel, candidate: steps.Candidate) -> str:
        of_class = f" for {quoted(candidate.rule.target)}" * (step.target is None)
        conditions = self.context.test(candidate.rule.conditions)
        return f"{conditions} (right{of_class} on {fraction(candidate)} rows)"

    def _level_coverage(self, step: steps.BeamLevel, top: steps.Candidate | None) -> Coverage:
        marked = [(top, Role.CURRENT)] if top else []
        marked += [(rejection.candidate, Role.REFUSED) for rejection in step.rejected]
        marked += [(candidate, Role.KEPT) for candidate in step.candidates]
        target = step.cloud.target
        return self._coverage(target, self._baseline(target), marked, step.cloud)

    def on_rulechosen(self, step: steps.RuleChosen) -> None:
        context, rule, earlier = self.context, step.chosen.rule, self.standing["boxes"]
        self._target = rule.target
        self._take(step, self.searching)
        self._weigh(step.weights, rule.target)
        rows = counted(
            len(step.changed), "row" if len(step.changed) == len(step.covered) else "right row"
        )
        if step.factor:
            effect = f"the weights of its {rows} are multiplied by {step.factor:g}"
        else:
            effect = f"its {rows} {'leaves' if len(step.changed) == 1 else 'leave'} the search"
        if step.added:
            sentence = f"Rule {len(step.rules)} is {context.words(rule)}, and {effect}."
        else:
            sentence = f"The winner, {context.words(rule)}, covers nothing new, so only {effect}."
        self.standing["columns"] = context.columns(rule)
        self.add(
            "Rule chosen" if step.added else "Nothing new",
            sentence,
            self._why_chosen(step),
            boxes=earlier + context.boxes(Role.CURRENT, [step.rules[-1] if step.added else rule]),
            find_rows=lambda: step.covered,
            rows_are="covered by the rule",
            detail=not step.added and self.is_familiar("Nothing new"),
        )

    def _why_chosen(self, step: steps.RuleChosen) -> str:
        return step.remark or self._arithmetic(step.chosen)

    def on_stopped(self, step: steps.Stopped) -> None:
        subject = "Covering" if step.target is None else f"Covering {quoted(step.target)}"
        self.add("Stop", f"{subject} ends: {_as_clause(step.reason)}")
        if not self._options.removes_rows:
            self._weights = None  # the next class starts afresh

    def on_sorted(self, step: steps.Sorted) -> None:
        self._revise(step)
        sentence = f"The {counted(len(step.rules), 'rule')} become a list, the most precise first."
        self.add("Sorted", sentence, "Precision is Laplace's: (right + 1) / (covered + 2).")

    def on_revised(self, step: steps.Revised) -> None:
        context, before, after, number = self.context, step.before, step.after, step.position + 1
        self._target = before.target
        self._revise(step)
        if after is None:
            change = f"Rule {number}, {context.words(before)}, is removed"
            boxes = context.boxes(Role.REFUSED, [before])
        else:
            changes = [f"drops {context.test(step.dropped)}"] if step.dropped else []
            changes += [f"gains {context.test(step.added)}"] if step.added else []
            if step.dropped and step.added:
                changes = [f"replaces {context.test(step.dropped)} by {context.test(step.added)}"]
            changes += [f"now says {quoted(after.target)}"] * (after.target != before.target)
            change = f"Rule {number} {' and '.join(changes) or 'is reordered'}"
            boxes = context.boxes(Role.FORMER, [before]) + context.boxes(Role.CURRENT, [after])
        rows = counted(len(step.rows), "row")
        moved = f"starts or stops matching {rows}"
        shadowed = self._options.ordered and step.position > 0 and len(step.rows) > 0
        changed = Rule(step.dropped + step.added + before.conditions, before.target)
        self.add(
            "Removed" if after is None else "Revised",
            f"{change}; it matched {rows}." if after is None else f"{change}, and so {moved}.",
            step.reason + " Rules above it may decide some of these rows first." * shadowed,
            boxes=self.standing["boxes"] + boxes,
            find_rows=lambda: step.rows,
            rows_are="matched only before or only after",
            columns=context.columns(changed),
        )

    def on_added(self, step: steps.Added) -> None:
        self._revise(step)
        rows = counted(len(step.rows), "row")
        self.add(
            "Added",
            f"{self.context.words(step.rule)} is added for {rows}.",
            step.reason,
            find_rows=lambda: step.rows,
            rows_are="covered by the rule",
        )

    def on_finished(self, step: steps.Finished) -> None:
        self._rules = step.rules
        self.standing["coverage"] = self._coverage((*step.rules, step.model.default)[0].target)

    def _take(self, step: steps.Step, phase: str) -> None:
        self._rules = step.rules
        self.standing |= {
            "coverage": self._coverage(self._target),
            "phase": phase,
            "boxes": self.context.boxes(Role.KEPT, step.rules),
            "make_model": partial(self.context.counted_model, step.rules, self._decision),
        }

    def _revise(self, step: steps.Step) -> None:
        self.standing = {"panel": self._rule_bars(step.rules)}
        self._take(step, self.revising)

    def _weigh(self, weights: np.ndarray, target: str | None = None) -> None:
        fades, own = self._options.weighted, self.context.weights
        self._weights, has_left = weights, bool((weights < own).any())
        title = "Weight still in the search" if fades else "Rows still in the search"
        self.standing |= {
            "panel": self.context.class_bars(title, weights, target),
            "find_faded": lambda: weights <= FADED_UNDER * own,
            "find_weights": (lambda: weights / own[own > 0].mean()) if fades else None,
            "key": FADING if fades else "Faded rows have left the search." * has_left,
        }

    def _aim_at(self, target: str) -> None:
        """A search begins or goes on, whose leading candidate is of this class."""
        if self._weights is None:
            own = self.context.label(target) == self.context.seen.Y
            self._weigh(np.where(own, self._first_weights, self.context.weights))
        self._target = target

    def _coverage(
        self,
        target: str,
        baseline: Baseline | None = None,
        marked: Sequence[tuple[steps.Candidate, Role]] = (),
        cloud: steps.Cloud | None = None,
        rules: Sequence[Rule] | None = None,
    ) -> Coverage:
        """With the path of `rules` or those so far: of a list all, otherwise the class's."""
        context, label, cases = self.context, self.context.classes.index(target), self._cases
        rules = self._rules if rules is None else rules
        sizes = context.dataset.class_weights * cases

        def find_path() -> np.ndarray:
            drawn = [rule for rule in rules if self._options.ordered or rule.target == target]
            counts = np.vstack([0 * sizes, context.first_matches(drawn) * cases]).cumsum(axis=0)
            return np.column_stack([counts[:, label], counts.sum(axis=1) - counts[:, label]])

        return Coverage(
            target,
            (sizes[label], sizes.sum() - sizes[label]),
            cache(find_path),
            self._measure,
            baseline,
            (self._options.removes_rows or self._options.algorithm == "prism")
            and baseline is not None,
            tuple(
                Mark(c.hits, c.total - c.hits, role, c.rule)
                for c, role in marked
                if c.rule.target == target
            ),
            cloud,
            lambda rule: context.test(rule.conditions),
        )

    def _baseline(self, target: str) -> Baseline:
        searched, options = self._level.searched, self._options
        is_free = options.any_class and not (
            self.learner.knowledge and self.learner.knowledge.directions
        )
        n_classes = len(self.context.dataset.classes) if is_free else 2
        own = searched[self.context.classes.index(target)]
        return Baseline(own, sum(searched), self._level.m, n_classes)

    def _arithmetic(self, candidate: steps.Candidate) -> str:
        return score_working(candidate, self._measure, self._baseline(candidate.rule.target))

    def _bar(self, candidate: steps.Candidate, stressed: bool) -> Bar:
        value = candidate.score
        length = {"entropy": 2.0**value, "wracc": 4 * value}.get(self._measure, value)
        label, figures = self.context.test(candidate.rule.conditions), fraction(candidate)
        return Bar(label, f"{figures} · {figure(value)}", length, candidate.rule.target, stressed)

    def _rule_bars(self, rules: Sequence[Rule]) -> Bars:
        sizes: dict[str, list[int]] = {}
        for rule in rules:
            sizes.setdefault(rule.target, []).append(len(rule.conditions))
        most = max(map(sum, sizes.values()), default=0) or 1
        bars = [
            Bar(
                name,
                f"{counted(len(n), 'rule')}, {counted(sum(n), 'condition')}",
                sum(n) / most,
                name,
            )
            for name, n in sizes.items()
        ]
        return bars_panel("Size of the model, by class", bars)


def _as_clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
