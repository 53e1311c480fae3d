"""A linear discriminant with a shrunken covariance, as the additive part of the teacher."""

import numpy as np
from scipy.special import softmax

from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.encoding import RowEncoder

MAX_FEATURES = 128
LEAST_SHRINKAGE, MOST_SHRINKAGE = 0.01, 0.7


def discriminate(data: Binned, columns: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The probabilities (rows, classes) of `codes`. `columns` has the most useful first."""
    w = data.w / data.w.sum()
    encoder, merits = RowEncoder(data, columns[:MAX_FEATURES]), np.zeros(data.n_columns)
    merits[columns] = np.arange(len(columns), 0, -1)
    axes = encoder.weighted_axes(merits, MAX_FEATURES)[0]
    X = encoder.points(data.codes, axes).astype(float)
    X -= (mean := w @ X)
    X /= (spread := np.sqrt(w @ X**2) + 0.05)  # so that a category of one row does not stand out
    members = np.zeros((data.n_classes, data.n_rows))
    members[data.y, np.arange(data.n_rows)] = w
    shares, p = members.sum(axis=1), X.shape[1]
    centres = members @ X / (shares[:, None] + 1 / data.w.sum())
    residuals = (X - centres[data.y]) * np.sqrt(w)[:, None]
    shrinkage = min(max(p / (p + data.w.sum()), LEAST_SHRINKAGE), MOST_SHRINKAGE)
    covariance = (1 - shrinkage) * (residuals.T @ residuals) + shrinkage * np.eye(p)
    slopes = np.linalg.solve(covariance, centres.T).T
    offsets = np.log(shares + 1e-30) - (centres * slopes).sum(axis=1) / 2
    slopes /= spread
    scores = slopes @ encoder.points(codes, axes).T + (offsets - slopes @ mean)[:, None]
    return softmax(scores, axis=0).T
