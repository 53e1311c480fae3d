import subprocess
import sys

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
    assert map_in_threads(lambda x: x * x, range(50), 3) == [x * x for x in range(50)]


def test_cancelling_reaches_the_caller():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        map_in_threads(abs, range(10_000_000), 2, Progress(cancel))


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
