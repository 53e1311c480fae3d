"""Models that were saved with a release open whole. Never regenerate these samples."""

import pickle
from pathlib import Path

import numpy as np
import pytest

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("name", ["points", "list", "neighbours"])
def test_version_1(name, heart):
    model = pickle.loads((SAMPLES / f"model-v1-{name}.pkcls").read_bytes())
    assert model.to_text() == (SAMPLES / f"model-v1-{name}.rules").read_text(encoding="utf-8")
    assert model.name == name
    assert model.was_trained_on(heart)
    expected = np.loadtxt(SAMPLES / f"model-v1-{name}.txt")
    np.testing.assert_allclose(model(heart[:60], model.Probs)[:, 1], expected, atol=1e-6)
