"""Regenerate the manual's pictures: `python -m doc.screenshots [NAME ...]`.

Each module in `doc/scenes` has `scene(bench)`, which returns a window that is ready to be seen.
"""

import os
import pkgutil
import sys
import time
from importlib import import_module
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication

from tests.widgets.bench import Bench

HERE = Path(__file__).parent


def wait_until(condition, timeout):
    deadline = time.monotonic() + timeout / 1000
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        QTest.qWait(20)


def main(names):
    app = QApplication(["screenshots"])
    app.setStyle("Fusion")
    for name in names or [module.name for module in pkgutil.iter_modules([str(HERE / "scenes")])]:
        with Bench(wait_until) as bench:
            window = import_module(f"doc.scenes.{name}").scene(bench)
            window.show()
            QTest.qWait(500)
            path = HERE / "widgets" / "images" / f"{name.replace('_', '-')}.png"
            window.grab().save(str(path))
            print(path)


if __name__ == "__main__":
    main(sys.argv[1:])
