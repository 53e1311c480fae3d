"""Other rule learners, timed on the fit alone. Each is optional.

JRip needs `pip install python-weka-wrapper3` and Java. C5.0 needs R with the package C50
(conda-forge's r-c50), and `Rscript` on the PATH or named by the environment variable RSCRIPT.
"""

import atexit
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.base import Learner
from Orange.data import Table

# Takes a table and a number of fits, and returns the seconds that each fit took.
Timer = Callable[[Table, int], list[float]]

# R's `C5.0` spends much of its time writing the rows as text for the C library, so we time the
# library's call as well as the whole. The arguments of `.C` are evaluated before its clock starts.
C50_SCRIPT = """
arguments <- commandArgs(TRUE)
types <- strsplit(readLines(arguments[2]), ",")[[1]]
rows <- read.csv(arguments[1], colClasses = types, na.strings = "?")
rows <- Filter(function(x) length(unique(na.omit(x))) > 1, rows)  # C5.0 refuses the others
seconds <- function(start) as.numeric(Sys.time() - start, units = "secs")
fit <- getS3method("C5.0", "default", envir = asNamespace("C50"))
environment(fit) <- list2env(parent = asNamespace("C50"), x = list(.C = function(...) {
  values <- list(...)
  start <- Sys.time()
  result <- do.call(base::.C, values)
  inner <<- seconds(start)
  result
}))
for (turn in 0:as.integer(arguments[3])) {
  start <- Sys.time()
  fit(rows[-ncol(rows)], rows[[ncol(rows)]], rules = TRUE)
  if (turn > 0) cat(seconds(start), inner, "\\n")
}
"""


def orange_timer(learner: Learner) -> Timer:
    return lambda data, repeats: [_clock(lambda: learner(data)) for _ in range(repeats)]


def has_jrip() -> bool:
    return find_spec("weka") is not None


def time_jrip(data: Table, repeats: int) -> list[float]:
    """Weka's JRip with its defaults, on rows that are already in the Java machine."""
    from weka.classifiers import Classifier
    from weka.core.converters import Loader

    _start_java()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.arff")
        header = ["@relation rows"]
        for position, variable in enumerate(data.domain.variables):
            codes = ",".join(map(str, range(len(variable.values)))) if variable.is_discrete else ""
            header.append(f"@attribute a{position} {'{' + codes + '}' if codes else 'numeric'}")
        path.write_text("\n".join([*header, "@data", _csv(data, header=False)]))
        rows = Loader("weka.core.converters.ArffLoader").load_file(str(path), class_index="last")
    learner = Classifier("weka.classifiers.rules.JRip")
    return [_clock(lambda: learner.build_classifier(rows)) for _ in range(repeats)]


def rscript() -> str | None:
    return shutil.which(os.environ.get("RSCRIPT", "Rscript"))


def time_c50(data: Table, repeats: int, library_only: bool = False) -> list[float]:
    """C5.0 rules on a data frame that is already in R, after one fit to warm up."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("fit.R", "rows.csv", "types.csv")]
        types = ",".join("factor" if v.is_discrete else "numeric" for v in data.domain.variables)
        for path, text in zip(paths, (C50_SCRIPT, _csv(data, header=True), types + "\n")):
            path.write_text(text)
        command = [rscript() or "Rscript", *map(str, paths), str(repeats)]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [float(line.split()[library_only]) for line in printed.splitlines()]


@cache
def _start_java() -> None:
    import logging

    from weka.core import jvm

    jvm.start(max_heap_size="2g", logging_level=logging.ERROR)
    atexit.register(jvm.stop)


def _csv(data: Table, header: bool) -> str:
    """Numbered columns and categories, so that no name needs a peer's quoting."""
    frame = pd.DataFrame(np.column_stack([data.X, data.Y])).add_prefix("a")
    return frame.to_csv(index=False, header=header, na_rep="?", float_format="%.15g")


def _clock(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
