"""The objective for terms with any value in each row, which are fitted all at once.

Terms are the rows of a matrix (terms, rows), each with the class to whose total it adds.
"""

from typing import NamedTuple

import numpy as np

from orangecontrib.rules.search.layout import Loss


def squared_error(targets: np.ndarray, w: np.ndarray) -> Loss:
    """With a prediction of 0."""
    return Loss(np.zeros((2, len(w))), np.ones(len(w)), np.outer([-1, 1], w * targets), w, True)


class Cells(NamedTuple):
    """The pairs of class and row that count in a log loss. With hundreds of classes, few do."""

    places: np.ndarray  # flat positions in an array (classes, rows)
    rows: np.ndarray
    wanted: np.ndarray


def wanted_cells(loss: Loss) -> Cells:
    places = np.flatnonzero(loss.wanted > 1e-4 * loss.w)
    return Cells(places, places % len(loss.w), loss.wanted.take(places))


def mean_loss(loss: Loss, cells: Cells) -> float:
    """In nats a row; or the mean squared error."""
    if not loss.is_squared:
        shares = loss.odds.take(cells.places) / loss.mass.take(cells.rows)
        logs = np.log(shares.astype(np.float32) + np.float32(1e-37))  # ten times as fast as doubles
        return float(-cells.wanted @ logs / loss.w.sum())
    weighted = loss.wanted[1] - loss.w * loss.odds[1]
    return float(weighted @ (weighted / np.maximum(loss.w, 1e-300)) / loss.w.sum())


def set_totals(loss: Loss, values: np.ndarray, labels: np.ndarray, points: np.ndarray) -> None:
    if loss.is_squared:
        loss.odds[1] = (points * (2 * labels - 1)) @ values
        np.negative(loss.odds[1], out=loss.odds[0])
        return
    totals = (points * (labels == np.arange(len(loss.odds))[:, None])) @ values
    np.exp(totals - totals.max(axis=0), out=loss.odds)
    loss.odds.sum(axis=0, out=loss.mass)


def descents(loss: Loss, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The negative gradient in the points of each term."""
    if len(loss.odds) == 2:
        return values @ (loss.wanted[1] - loss.w * loss.odds[1] / loss.mass) * (2 * labels - 1)
    return np.einsum("tr,tr->t", values, (loss.wanted - loss.w * loss.odds / loss.mass)[labels])


def curvatures(
    loss: Loss, first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """The second derivatives between two sets of terms, each given as values and labels."""
    (values, labels), (other_values, other_labels) = first, second
    is_same = labels[:, None] == other_labels
    if len(loss.odds) == 2:
        h = loss.w if loss.is_squared else loss.w * loss.odds[0] * loss.odds[1] / loss.mass**2
        return (values * h) @ other_values.T * (2 * is_same - 1)
    shares = loss.odds / loss.mass
    weighted = values * shares[labels] * loss.w
    return weighted @ other_values.T * is_same - weighted @ (other_values * shares[other_labels]).T
