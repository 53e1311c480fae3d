import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent


class BuildWithManual(build_py):
    """Ship the manual as HTML, so that F1 works offline."""

    def run(self) -> None:
        super().run()
        base = ROOT if self.editable_mode else Path(self.build_lib)
        with TemporaryDirectory() as cache:
            places = [cache, ROOT / "doc", base / "orangecontrib" / "rules" / "help"]
            subprocess.run([sys.executable, "-m", "sphinx", "-q", "-d", *places], check=True)


setup(
    cmdclass={"build_py": BuildWithManual},
    name="Orange3-Rules",
    version="0.1.0",
    description="Readable IF-THEN rules for Orange, with honest evidence beside each rule.",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="GPL-3.0-or-later",
    keywords=["orange3 add-on", "rule induction", "interpretable machine learning"],
    # Orange's own installers bring Python 3.12, and nothing in them may have to be replaced.
    python_requires=">=3.12",
    packages=find_namespace_packages(
        include=["orangecontrib.*"], exclude=["*.__pycache__", "*.help*", "*.icons"]
    ),
    package_data={
        "orangecontrib.rules": [
            "core/language/*.lark",
            "widgets/icons/*.svg",
            "tutorials/*.ows",
            "tutorials/*.tab",
        ],
    },
    install_requires=[
        "Orange3>=3.40",
        "AnyQt",
        "joblib>=1.3",
        "lark>=1.2",
        "llvmlite",
        "numba>=0.61",
        "numba<0.63; sys_platform == 'darwin' and platform_machine == 'x86_64'",  # its last builds
        "numpy",
        "pandas",
        "pyqtgraph",
        "scikit-learn>=1.5",
        "scipy",
        "sqlglot>=27",
        "threadpoolctl",
    ],
    extras_require={
        "qt": ["PyQt6", "PyQt6-WebEngine"],
        "test": [
            "clipspy; python_version < '3.15'",  # it has no build for 3.15
            "dask[distributed]",
            "duckdb",
            "hypothesis",
            "pypdfium2",
            "pypmml",
            "pytest",
            "pytest-qt",
            "pytest-xdist",
        ],
        "databases": ["psycopg[binary]", "pyspark"],
        "bench": ["cleanlab", "psutil"],
        "lint": ["import-linter", "mypy", "ruff"],
        "doc": ["myst-parser", "sphinx"],
    },
    entry_points={
        "orange.widgets": ["Rules = orangecontrib.rules.widgets"],
        "orange.widgets.tutorials": ["rules = orangecontrib.rules.tutorials"],
        "orange.canvas.help": ["html-index = orangecontrib.rules.widgets:WIDGET_HELP_PATH"],
    },
)
