import pytest

from tests.widgets.bench import Bench


@pytest.fixture
def bench(qtbot):
    """Makes widgets and drives them through their signals."""
    with Bench(qtbot.waitUntil) as made:
        yield made
