"""Any Orange learner or model, made to behave like ours: cancellable, and saved without rows."""

import ctypes
import io
import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

import numpy as np
from Orange.base import Learner, Model
from Orange.classification import MajorityLearner
from Orange.data import Domain, Table

from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Cancelled, Progress
from orangecontrib.rules.core.rows import convert, row_weights
from orangecontrib.rules.learners.base import RuleLearner

Result = TypeVar("Result")

POLL_SECONDS = 0.05
GRACE_SECONDS = 1.0  # abandoned work that ends this soon is left to end by itself
# Where Orange's models, tree nodes, CN2 rules and scoring sheets keep rows that they do not need.
_ROW_HOLDERS = {"instances", "original_data", "subset", "covered_examples", "X_train"}


class Prediction(NamedTuple):
    values: np.ndarray  # int64 (rows,)
    probabilities: np.ndarray  # float64 (rows, classes)


def fit_any(learner: Learner, data: Table, progress: Progress = SILENT) -> Model:
    """Fit a copy of `learner`, on the rows that have a target and a weight."""
    learner = deepcopy(learner)  # Orange's CN2 keeps the state of its search in the learner
    if isinstance(learner, RuleLearner) or getattr(learner, "reports_progress", False):
        return learner(data, progress)
    counted = row_weights(data) > 0
    if not counted.all():
        data = data[counted]
    if len(np.unique(data.Y)) < 2:  # most of scikit-learn refuses a single class
        learner = MajorityLearner()
    return interruptible(lambda: learner(data), progress)


def predict_any(
    model: Model, data: Table, classes: Sequence[str], progress: Progress = SILENT
) -> Prediction:
    """Predictions as indices into `classes`, which include all of the model's own."""
    if not len(data):  # scikit-learn refuses an empty table
        return Prediction(np.empty(0, dtype=np.int64), np.empty((0, len(classes))))

    def ask() -> tuple[np.ndarray, np.ndarray]:
        return model(_as_known_to(model, data), Model.ValueProbs)

    if isinstance(model, RuleModel):
        values, probabilities = model.decide(data, progress)[:2]
    else:
        values, probabilities = interruptible(ask, progress)
    values = np.where(np.isnan(values), probabilities.argmax(axis=1), values).astype(np.int64)
    return renumber(Prediction(values, probabilities), model.domain.class_var.values, classes)


def renumber(prediction: Prediction, old: Sequence[str], new: Sequence[str]) -> Prediction:
    positions = np.array([new.index(name) for name in old])
    probabilities = np.zeros((len(prediction.values), len(new)))
    probabilities[:, positions] = prediction.probabilities
    return Prediction(positions[prediction.values], probabilities)


def _as_known_to(model: Model, data: Table) -> Table:
    """Orange takes columns of one name for the same, even with categories in another order."""
    domain, known = data.domain, model.original_domain
    if domain is known:
        return data
    columns = [known[v.name] if v.is_discrete and v in known else v for v in domain.attributes]
    return convert(data, Domain(columns, model.domain.class_vars, domain.metas))


def dumps_without_rows(value: Any) -> bytes:
    """A pickle in which Orange's models have lost the rows that they keep for their viewers."""
    file = io.BytesIO()
    _RowlessPickler(file).dump(value)
    return file.getvalue()


def consists_of_rows(model: Model) -> bool:
    """Whether the model predicts from training rows, as kNN and SVM do, and so must keep them."""
    inner = getattr(model, "skl_model", None)
    wrapped = [getattr(model, "base_model", None), *getattr(model, "models", ())]
    return any(hasattr(inner, name) for name in ("_fit_X", "support_vectors_")) or any(
        consists_of_rows(part) for part in wrapped if isinstance(part, Model)
    )


class _RowlessPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is Domain and any(meta.is_discrete for meta in value.metas):
            # The values of a categorical meta are often the names of the training rows.
            metas = [meta for meta in value.metas if not meta.is_discrete]
            return Domain, (value.attributes, value.class_vars, metas)
        if type(value).__module__.startswith("Orange.") or isinstance(value, Model):
            held = _ROW_HOLDERS & set(getattr(value, "__dict__", ()))
            if held and not isinstance(value, type):
                make, arguments, state, *rest = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
                return make, arguments, state | dict.fromkeys(held), *rest
        return NotImplemented


def interruptible(work: Callable[[], Result], progress: Progress) -> Result:
    """Do `work`, which never asks whether to go on, in a thread that `progress` can abandon.

    Abandoned work is then stopped at its next line of Python, as Ctrl+C would stop it: a
    forgotten search of Orange's CN2 would otherwise slow the whole canvas for minutes.
    """
    if progress.callback is None:
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        with suppress(Cancelled):
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    progress(0)
    thread = threading.Thread(target=run, name="interruptible work", daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            thread.join(POLL_SECONDS)
            progress(0)
    except BaseException:
        timer = threading.Timer(GRACE_SECONDS, _interrupt, [thread, outcome])
        timer.daemon = True
        timer.start()
        raise
    if not outcome.done():
        raise RuntimeError("The learner stopped without a result.")
    return outcome.result()


def _interrupt(thread: threading.Thread, outcome: Future) -> None:
    if thread.ident is not None and thread.is_alive() and not outcome.done():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident), ctypes.py_object(Cancelled)
        )
