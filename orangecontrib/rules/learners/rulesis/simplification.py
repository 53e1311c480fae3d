"""Simplifying the active layer into a short rule set."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from orangecontrib.rules.core.conditions import simplify
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.model import RuleModel, default_smoothing
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.rules import Rule
from orangecontrib.rules.learners.rulesis import steps
from orangecontrib.rules.learners.rulesis.generalising import Generaliser, P
from orangecontrib.rules.learners.rulesis.narration import Narrator
from orangecontrib.rules.learners.rulesis.network import Network
from orangecontrib.rules.learners.rulesis.simplification_kernels import find_move, rank_rules
from orangecontrib.rules.search.binned import Binned

MAX_ROWS = 20_000
MAX_KEYS = 1 << 26


def column_scales(binned: Binned, names: Iterable[str]) -> dict[str, float]:
    """For the numeric ones among the named columns, the range of their finite values."""
    scales = {}
    for name in names:
        column = int(binned.sources.searchsorted(binned.domain.index(name)))
        if column < binned.n_columns and binned.variable(column).name == name:
            ends = binned.edges[column, : binned.n_bins[column]]
            ends = ends[np.isfinite(ends)]
            if len(ends) and 1e-300 < (span := float(ends.max()) - float(ends.min())) < 1e300:
                scales[name] = float(f"{span * P['scale']:.2g}")
    return scales


def simplified_rules(
    network: Network, binned: Binned, progress: Progress, narrator: Narrator | None
) -> tuple[Rule, ...]:
    sample = _sample(binned)
    condition = cache(binned.condition)
    candidates: dict[Rule, np.ndarray] = {}
    for label in range(sample.n_classes if sample.n_classes > 1 and sample.n_columns else 0):
        generaliser = Generaliser(network, binned, sample, label)
        for turn, (founder, found) in enumerate(generaliser.candidates(P["seeds"])):
            progress(0.6 * (label + turn / P["seeds"]) / sample.n_classes)
            rules = []
            for tests in filter(None, map(generaliser.tidy, dict.fromkeys(found))):
                rule = Rule(
                    simplify(map(condition, tests), binned.domain), binned.class_name(label)
                )
                rows = generaliser._rows(tests)
                candidates[rule] = np.bincount(sample.y[rows], sample.w[rows], sample.n_classes)
                rules.append(rule)
            if narrator is not None and narrator.listening:
                narrator.tell(steps.Generalised(narrator.active(founder), tuple(rules)))
    rules, price = _select(network, sample, candidates, progress.part(0.6, 1))
    if narrator is not None:
        narrator.tell(steps.Selected(rules, len(candidates), price))
    return rules


def _sample(binned: Binned) -> Binned:
    if binned.n_rows <= MAX_ROWS:
        return binned
    w = np.zeros(binned.n_rows)
    for label in range(binned.n_classes):
        rows = np.flatnonzero(binned.y == label)
        kept = rows[
            : max(len(rows) * MAX_ROWS // binned.n_rows, MAX_ROWS // binned.n_classes // 4, 1)
        ]
        w[kept] = binned.w[kept] * len(rows) / len(kept)
    return binned.weighted(w)


def _select(network, sample, candidates, progress):
    if not candidates:
        return (), 0.0
    domain = sample.domain
    counts = sample.widen(np.array(list(candidates.values())))
    rules = [Rule(r.conditions, r.target, tuple(c)) for r, c in zip(candidates, counts.tolist())]
    prior = sample.widen(sample.class_weights()).tolist()
    model = RuleModel(
        domain,
        rules,
        Rule((), rules[0].target),
        Decision.NEAREST,
        smoothing=default_smoothing(prior),
    )
    model = model.replace(scales=column_scales(sample, model.rules.columns))
    rows = np.empty(sample.n_rows + 1, dtype=np.int64)
    rows[sample.row_of] = np.arange(len(sample.row_of))
    decider = model.decider
    ranks = np.empty(len(rules))
    ranks[decider.order] = np.arange(len(rules)) / len(rules)
    keys = np.empty((len(rules), sample.n_rows), dtype=np.float32)
    for start in range(0, sample.n_rows, 512):
        progress(0.3 * start / sample.n_rows)
        part = slice(start, min(start + 512, sample.n_rows))
        for block in decider.matcher.blocks(network.data.X[rows[part]]):
            distances = decider.distances(block, np.arange(len(block.values)))
            keys[:, part][:, block.rows] = np.where(
                block.unpack(block.rules), ranks[:, None] - 1, distances + 1e-3 * ranks[:, None]
            )
    labels = {sample.class_name(label): label for label in range(sample.n_classes)}
    targets = np.array([*(labels[rule.target] for rule in rules), -1], dtype=np.int32)
    lengths = model.rules.lengths.astype(float)
    y, w = sample.y, sample.w
    total, k = w.sum(), sample.n_classes
    nats = math.log(2 * np.minimum(sample.n_bins, 16).sum())
    chosen = np.unique(targets[:-1], return_index=True)[1]
    top, top_keys = np.empty((len(y), 2), dtype=np.int64), np.empty((len(y), 2), dtype=np.float32)
    everything = np.arange(len(y))
    rank_rules(keys, chosen, everything, top, top_keys)
    errors = lambda: w @ (targets[top[:, 0]] != y)

    def length(e):
        e = min(max(e, 1e-9), total * (k - 1) / k)
        return -e * math.log(e / total / (k - 1)) - (total - e) * math.log(1 - e / total)

    price = 0.0
    for sweep in range(12):
        e = errors()
        if sweep < 6:
            price = P["price"] * nats / max(math.log((total - e + 1) * (k - 1) / (e + 1)), 0.5)
            price *= P.get("warm", 0.5) if sweep == 0 else 1
        position, moved = 0, False
        while position < len(rules):
            progress(0.3 + 0.7 * (sweep + position / len(rules)) / 12)
            position, add, dropped = find_move(
                position, len(rules), keys, targets, price * lengths, y, w, chosen, top, top_keys
            )
            if add or dropped >= 0:
                moved = True
                stale = (top == dropped).any(axis=1)
                if add:
                    stale |= keys[position] < top_keys[:, 1]
                    chosen = np.append(chosen, position)
                chosen = chosen[chosen != dropped]
                rank_rules(keys, chosen, np.flatnonzero(stale), top, top_keys)
        if not moved and sweep:
            break
    table = np.zeros((k, k))
    np.add.at(table, (targets[top[:, 0]], y), w)
    expected = np.outer(table.sum(1), table.sum(0)) / total
    gain = (table[table > 0] * np.log(table[table > 0] / expected[table > 0])).sum()
    if gain <= P["null"] * nats * max(lengths[chosen].sum() - 1, 1) and errors() > 0:
        return (), price
    chosen = sorted(chosen, key=lambda i: (targets[i], -counts[i].max(), i))
    return tuple(Rule(rules[i].conditions, rules[i].target) for i in chosen), price
