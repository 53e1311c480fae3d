import numpy as np
import pytest

from orangecontrib.rules import RuleModel
from orangecontrib.rules.core import matcher
from orangecontrib.rules.core.checking import Flaw, Mark, check_rules
from tests.tables import concept_table, table

STEPS = table({"x": np.arange(10)}, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1])


def checked(text, data=STEPS):
    return check_rules(RuleModel.from_text(text, data.domain), data)


def test_marks():
    checks = checked("""
        IF x = 7 THEN yes
        IF x >= 6 THEN yes
        IF x >= 7 THEN yes
        IF x > 99 THEN no
        IF 3 <= x <= 6 THEN no
        IF x = 0 THEN yes
        ELSE yes""")
    assert [checks.marks(index) for index in range(7)] == [
        [],
        [Mark(Flaw.CONFLICT, 1, 4)],
        [Mark(Flaw.SHADOWED, 3, 1)],
        [Mark(Flaw.NEVER_FIRES)],
        [Mark(Flaw.CONFLICT, 1, 1)],
        [Mark(Flaw.CONTRADICTED)],
        [Mark(Flaw.CONTRADICTED)],
    ]
    assert checks.evidence.covered.tolist() == [1, 3, 0, 0, 3, 1, 2]
    assert checks.evidence.precision[4] == pytest.approx(2 / 3)
    assert checks.accuracy == 0.6


def test_summed_rules_do_not_shadow_each_other():
    checks = checked("DECIDE BY vote\nIF x > 4 THEN yes\nIF x > 6 THEN yes\nELSE no")
    assert checks.marks(1) == []


def test_fixed_and_broken_rows_have_a_class():
    data = table({"x": np.arange(6)}, [0, 1, np.nan, 0, 1, 1])
    before, after = (checked(f"IF x > {cut} THEN yes ELSE no", data) for cut in (4, 0))
    assert [rows.tolist() for rows in after.changes_since(before)] == [[1, 4], [3]]


def test_marks_agree_with_the_matches_across_blocks(monkeypatch):
    monkeypatch.setattr(matcher, "MAX_BLOCK_ROWS", 64)
    rng, data = np.random.default_rng(0), concept_table(missing=0.1)
    lines = [
        f"IF size > {a} AND dose < {b} THEN {rng.choice(['no', 'yes'])}"
        for a, b in rng.uniform(0, 11, (40, 2))
    ]
    model = RuleModel.from_text("\n".join([*lines, "ELSE no"]), data.domain)
    checks, met, targets = check_rules(model, data), model.matches(data), model.rules.targets
    for index, rows in enumerate(met.T):
        contested = (rows & met[:, targets != targets[index]].any(axis=1)).sum()
        reached = (rows & ~met[:, :index].any(axis=1)).sum()
        assert (checks.met[index], checks.reached[index]) == (rows.sum(), reached)
        assert checks.contested[index] == contested
        for mark in checks.marks(index):
            assert mark.rival is None or (rows & met[:, mark.rival]).any()
    flaws = {mark.flaw for index in range(40) for mark in checks.marks(index)}
    assert flaws == set(Flaw)
