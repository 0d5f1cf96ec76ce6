"""Everything that the page can say, it can say in Chinese."""

import json
import re
from pathlib import Path
from typing import get_args

from es_simhash.core.story import reasons
from es_simhash.inspection import page, status

FOLDER = Path(page.__file__).parent
CHINESE = json.loads((FOLDER / "chinese.json").read_text("utf-8"))
SCRIPTS = "".join(script.read_text("utf-8") for script in FOLDER.rglob("*.js"))


def test_every_phrase_is_translated_with_its_values():
    phrases = {*re.findall(r'\bt\(\s*"([^"]+)"', SCRIPTS), *reasons._FAILURES.values()}
    assert len(phrases) > 100
    assert phrases - CHINESE.keys() == set()
    for english, chinese in CHINESE.items():
        assert set(re.findall(r"\{\d\}", english)) == set(re.findall(r"\{.*?\}", chinese))


def test_every_problem_has_a_name():
    assert [kind for kind in get_args(status.Kind) if f"  {kind}: t(" not in SCRIPTS] == []
