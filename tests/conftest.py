import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import pytest
from AnyQt.QtGui import QFont
from AnyQt.QtWidgets import QApplication
from hypothesis import HealthCheck, settings
from Orange.data import Table

from tests.widgets.bench import Bench

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

Table.LOCKING = True  # so that code which changes its input fails


@pytest.fixture(scope="session")
def iris():
    return Table("iris")


@pytest.fixture(scope="session")
def heart():
    return Table("heart_disease")


@pytest.fixture(scope="session")
def zoo():
    return Table("zoo")


@pytest.fixture
def bench(qtbot):
    """Makes widgets and drives them through their signals."""
    font = QFont("DejaVu Sans")
    font.setPixelSize(12)  # without a screen, Qt 5 would make it a third larger than Qt 6
    QApplication.setFont(font)
    with Bench(qtbot.waitUntil) as made:
        yield made
