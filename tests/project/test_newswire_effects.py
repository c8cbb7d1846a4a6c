"""What the lessons rely on. benchmarks/newswire_effects.py shows the same on more seeds."""

import pytest
from newswire_effects import effects


@pytest.mark.slow
def test_each_mechanism_mends_its_failure(tmp_path):
    found = effects(0, tmp_path, threads=1)
    assert found["no pointer"]["names_kept"] == 0 and found["pointer"]["names_kept"] > 50
    assert found["pointer"]["duplicate_3grams"] > found["coverage"]["duplicate_3grams"] + 4
    for loss in ("naive loss", "word-prior loss"):
        assert found[loss]["p_gen"] > found["coverage"]["p_gen"] + 0.08
