"""The model that the rules imitate: the pool, randomised trees and a discriminant, stacked."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from orangecontrib.rules.core.data.folds import Fold, deal_folds
from orangecontrib.rules.core.progress import Progress, map_in_threads
from orangecontrib.rules.learners.base import Fit
from orangecontrib.rules.learners.ensemble.discriminant import discriminate
from orangecontrib.rules.learners.ensemble.extra_trees import extra_tree_votes
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions
from orangecontrib.rules.learners.ensemble.pool import Pool, grow_pool
from orangecontrib.rules.learners.ensemble.training import TrainingRows

FOLDS, FOLD_TREES, EXTRA_TREES = 5, 12, 30
MANY_CASES = 2_000  # outside the commonest class; with more, labels teach as well as a model does
FLOOR = 0.02  # of a part's probabilities goes to the class shares, which bounds its log odds
USUAL_WEIGHTS = np.array([0.45, 0.45, 0.2])  # the stack is drawn towards these proportions
PULL = 10.0
LEAST_EVIDENCE = 3.0  # nats by which the stack must beat the class shares on held-out rows


@dataclass(frozen=True)
class Teacher:
    pool: Pool
    weights: np.ndarray  # (parts,)
    offsets: np.ndarray  # (classes,)
    evidence: float  # its log-likelihood ratio against the class shares, on held-out rows
    held_out: np.ndarray  # (training rows, classes): their probabilities while they were

    @property
    def beats_chance(self) -> bool:
        return self.evidence > LEAST_EVIDENCE

    def probabilities(
        self, codes: np.ndarray, rows: slice, rng: np.random.Generator, progress: Progress
    ) -> np.ndarray:
        lifts = _log_lifts(self.pool, codes, EXTRA_TREES, rng, progress, rows)
        logits = np.tensordot(self.weights, lifts, 1) + self.offsets
        return softmax(logits.T.copy(), axis=0).T  # sums over a short last axis are slow


class _HeldOut(NamedTuple):
    lifts: np.ndarray  # (parts, rows, classes)
    y: np.ndarray
    w: np.ndarray
    rows: np.ndarray  # in the sample of all training rows, or -1


def needs_teacher(rows: TrainingRows, fit: Fit) -> bool:
    """After a preprocessor that read the labels, only folds can tell signal from noise."""
    sizes = rows.sample.class_weights()
    is_small = sizes.sum() - sizes.max() < MANY_CASES
    return (is_small or fit.reads_labels) and not fit.dataset.is_textbook


def fit_teacher(
    pool: Pool,
    rows: TrainingRows,
    fit: Fit,
    options: EnsembleOptions,
    seed: np.random.SeedSequence,
    progress: Progress,
) -> Teacher:
    """Each fold grows its own small parts, and their held-out predictions weigh the parts."""
    dealing, *seeds = seed.spawn(FOLDS + 1)
    sample, source = rows.sample, fit.source if fit.reads_labels else fit.dataset
    is_same = np.array_equal(fit.data.ids, source.table.ids)
    folds = deal_folds(source, FOLDS, dealing, sample.row_of if is_same else None)
    own = replace(options, n_jobs=1)
    small = replace(options.pool, n_trees=min(FOLD_TREES, options.pool.n_trees))

    def run(fold: Fold, progress: Progress) -> _HeldOut:
        if not fit.reads_labels:
            training, held = rows.split(fold)
            places = held.rows
        else:
            training = TrainingRows.of(fit.on(fold.train()).dataset, own, progress.part(0, 0))
            tested = np.flatnonzero(fold.held)
            w = fold.held[tested] * source.cases_per_row
            held = training.held_out(source.table[tested], w)
            places = sample.row_of[tested[held.rows]] if is_same else np.full(len(held.y), -1)
        data, (growing, splitting) = training.sample, seeds[fold.number].spawn(2)
        part = grow_pool(data, small, growing, 1, progress.part(0, 0.6))
        codes, rng = (
            held.codes_within(part.used_columns, data.n_columns),
            np.random.default_rng(splitting),
        )
        lifts = data.widen(_log_lifts(part, codes, FOLD_TREES, rng, progress.part(0.6, 1)))
        y = fit.dataset.labels_of(data.classes[held.y])
        return _HeldOut(lifts[..., sample.classes], y, held.w * (y >= 0), places)

    shares = _shares(pool)
    if not (found := map_in_threads(run, folds, options.n_jobs, progress)):
        return Teacher(pool, np.zeros(3), np.log(shares), 0.0, np.tile(shares, (sample.n_rows, 1)))
    lifts = np.concatenate([fold.lifts for fold in found], axis=1)
    y, w, places = (np.concatenate(parts) for parts in list(zip(*found))[1:])
    weights, offsets, evidence = _stack(lifts, y, w, shares)
    logits = np.zeros((sample.n_rows + 1, sample.n_classes))
    np.add.at(logits, places, np.tensordot(weights, lifts, 1))
    logits /= np.maximum(np.bincount(places % len(logits), minlength=len(logits)), 1)[:, None]
    return Teacher(pool, weights, offsets, evidence, softmax(logits[:-1] + offsets, axis=1))


def _shares(pool: Pool) -> np.ndarray:
    sizes = pool.binned.class_weights() + 1e-3
    return sizes / sizes.sum()


def _log_lifts(
    pool: Pool,
    codes: np.ndarray,
    n_trees: int,
    rng: np.random.Generator,
    progress: Progress,
    rows: slice = slice(None),
) -> np.ndarray:
    """(parts, rows, classes): the log of each part's probabilities over the class shares."""
    data, columns, shares = pool.binned, pool.used_columns, _shares(pool)
    if not (n_rows := codes[:, rows].shape[1]) or not len(columns):
        return np.zeros((3, n_rows, data.n_classes))
    parts = [
        pool.probabilities(codes, progress.part(0, 0.3), rows),
        extra_tree_votes(data, columns, codes, n_trees, rng, progress.part(0.3, 1), rows),
        discriminate(data, columns, codes[:, rows]),
    ]
    return np.log(np.array(parts) / shares * (1 - FLOOR) + FLOOR)


def _stack(
    lifts: np.ndarray, y: np.ndarray, w: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights and offsets with the least penalised log loss, and the evidence for them."""
    rows, n_parts = np.arange(len(y)), len(lifts)
    usual = USUAL_WEIGHTS / np.linalg.norm(USUAL_WEIGHTS)
    by_part = lifts.transpose(0, 2, 1).reshape(n_parts, -1)  # sums over classes are then quick

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offsets = x[:n_parts], x[n_parts:]
        logs = (weights @ by_part).reshape(-1, len(y)) + (offsets + np.log(shares))[:, None]
        logs -= logs.max(axis=0)
        errors = np.exp(logs)
        mass = errors.sum(axis=0)
        errors *= w / mass
        errors[y, rows] -= w
        unusual = weights - usual * (weights @ usual)
        gradient = np.append(by_part @ errors.ravel() + 2 * PULL * unusual, errors.sum(axis=1))
        penalty = PULL * unusual @ unusual + x @ x / 2
        return w @ (np.log(mass) - logs[y, rows]) + penalty, gradient + x

    if not w.sum():
        return np.zeros(n_parts), np.log(shares), 0.0
    start = np.append(USUAL_WEIGHTS, np.zeros(len(shares)))
    bounds = [(0, None)] * n_parts + [(None, None)] * len(shares)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    evidence = -w @ np.log(shares)[y] - found.fun
    x = found.x.round(3)  # so that rounding errors, which vary with the order of rows, end here
    return x[:n_parts], x[n_parts:] + np.log(shares), float(evidence)
