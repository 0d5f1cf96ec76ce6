"""A long text is analysed a slice at a time, with the result of reading it whole."""

import random

import numpy as np
import pytest

from es_simhash.core.fingerprinting.recipes import RECIPES
from es_simhash.core.fingerprinting.signatures import text_signatures

PIECES = [*"ab 央行。一二点负1.,，-−+%$\néß\u0301\u0323\u00adⅧ１…", "1,000", " -$.5", "𠀀"]


@pytest.mark.parametrize("recipe", [recipe.name for recipe in RECIPES])
def test_slices_and_windows_change_no_signature(recipe, monkeypatch):
    rng = random.Random(0)
    texts = ["".join(rng.choices(PIECES, k=rng.randrange(80))) for _ in range(60)]
    whole = text_signatures(texts, recipe)
    monkeypatch.setattr("es_simhash.core.text.slices._LENGTH", 1)
    monkeypatch.setattr("es_simhash.core.text.figures._WINDOW", 7)
    monkeypatch.setattr("es_simhash.core.arrays.BLOCK", 0)
    assert len(set(whole["figures"])) > 50
    assert np.array_equal(text_signatures(texts, recipe), whole)
