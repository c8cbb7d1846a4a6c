import math
import subprocess
import sys

import numpy as np
import pytest

from pgtutor_study import vert


def test_vert_by_hand():
    assert vert.vert_formula(0.661, 2.412, cap=5) == pytest.approx(0.589, abs=5e-4)
    axes = {"cat": [1, 0, 0], "dog": [0, 1, 0], "the": [0, 0, 1]}
    score = vert.Vert(
        lambda texts: np.array([np.sum([axes[w] for w in t.split()], axis=0) for t in texts]),
        ["the"],
    )
    half_moved = vert.vert_formula(1 / 2, math.sqrt(2) / 2)
    assert score(["cat", "cat", "the cat"], ["Cat", "dog", "cat dog"]) == pytest.approx(
        [1, 0, half_moved]
    )


@pytest.mark.slow
def test_vert_prefers_a_paraphrase_to_shared_words(monkeypatch):
    if not vert.is_installed():
        pytest.skip("needs the vert extra")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    code = (
        "from pgtutor_study.vert import load_vert;"
        "print(*load_vert()(['a boat went down at sea', 'the prices sank in the shop'], "
        "['the ship sank in the ocean'] * 2))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    if "Cannot load" in result.stderr:
        pytest.skip(f"needs to download {vert.MODEL}")
    paraphrase, unrelated = map(float, result.stdout.split())
    assert paraphrase > unrelated + 0.1
