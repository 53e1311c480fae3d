import subprocess
import sys
import threading
import time

import numba
import pytest

from orangecontrib.rules.core.progress import (
    Cancelled,
    Progress,
    announcing_compilation,
    map_in_threads,
)


def test_parts_share_their_stretch():
    seen = []
    Progress(lambda *report: seen.append(report)).part(0.5, 1).part(0, 0.5)(0.5, "Half")
    assert seen == [(0.625, "Half")]


def test_threads_keep_the_order():
    assert map_in_threads(lambda x, _: x * x, range(50), 3) == [x * x for x in range(50)]


def test_cancelling_reaches_the_caller():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        map_in_threads(lambda x, _: x, range(1_000_000), 2, Progress(cancel))


@pytest.mark.parametrize("n_jobs", [1, 2, 16])
def test_the_caller_alone_reports_and_always_has_work_to_report(n_jobs):
    seen = []

    def hear(fraction):
        seen.append((fraction, threading.get_ident()))

    map_in_threads(lambda _, progress: progress(0.5), range(4), n_jobs, Progress(hear))
    fractions, threads = zip(*seen)
    assert set(threads) == {threading.get_ident()}
    assert list(fractions) == sorted(fractions)
    assert any(0 < fraction < 1 for fraction in fractions)


def test_a_caller_that_waits_for_others_still_reports_and_cancels():
    idle, stopped = threading.Event(), threading.Event()

    def work(item, progress):
        if item == "long":
            assert idle.wait(30)
            try:
                for _ in range(3000):
                    progress(0.5)
                    time.sleep(0.01)
            except Cancelled:
                stopped.set()
                raise

    def cancel(fraction):
        if fraction == 0.5:
            idle.set()
        elif fraction == 0.75:
            raise Cancelled

    with pytest.raises(Cancelled):
        map_in_threads(work, ["short", "long"], 2, Progress(cancel))
    assert stopped.is_set()


@pytest.mark.parametrize("failing", [0, 2])
def test_a_failure_stops_all_threads_and_is_the_error_raised(failing):
    finished = []

    def work(item, progress):
        if item == failing:
            raise ValueError("the cause")
        for _ in range(3000):
            progress(0.5)
            time.sleep(0.01)
        finished.append(item)

    with pytest.raises(ValueError, match="the cause"):
        map_in_threads(work, range(3), 3)
    assert not finished


def test_compilation_is_announced_once():
    heard, double = [], numba.njit(lambda x: 2 * x)
    with announcing_compilation(heard.append):
        double(double(1))
    assert heard == [True, False]


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import orangecontrib.rules", {"numba", "AnyQt", "PyQt5", "PyQt6"}),
        ("from orangecontrib.rules import *", {"numba", "AnyQt.QtWidgets"}),
    ],
)
def test_importing_loads_neither_qt_nor_numba(statement, unwanted):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(loaded.stdout.split())
