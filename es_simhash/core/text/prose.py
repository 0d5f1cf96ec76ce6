"""The prose of a text: its words, without markup, link targets or embedded data.

Stored fingerprints and keys depend on this module and on those that it calls, so what they give
never changes.
"""

import hashlib
import re
from collections.abc import Sequence
from itertools import islice

from es_simhash.core.text.characters import Folded, fold, spaced_letters
from es_simhash.core.text.links import without_data, without_links, without_tracking
from es_simhash.core.text.markdown import without_markdown
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.spelling import plain_spelling

_LAYERS_OF_ESCAPING = 4
_FEWEST_LETTERS = 16
"""Less than this beside a link ("Read more:") only points at it. Han, kana and Hangul count two."""
_LETTER = r"[0-9A-Za-z\u00c0-\u1fff\uff10-\uff5a]|(?P<wide>[\u3040-\ud7ff\U00020000-\U0003ffff])"
_DIGEST_OF_LINKS = re.compile(r" [0-9a-f]{64}")


def prose_text(text: str) -> str:
    """The words of plain text, Markdown or HTML, with their punctuation and line breaks.

    A text that is little more than links or data ends in a digest, so that it matches only a text
    with the very same words, links and data.
    """
    dropped: list[str] = []
    # Data goes before the Markdown that may wrap it, and a link's target before bare addresses.
    text = without_data(_without_html(text), dropped)
    text = without_links(without_markdown(text, dropped), dropped)
    if any(dropped) and _says_little(text):
        return f"{text} {_digest(text, dropped)}"
    return text


def fold_prose(texts: Sequence[str]) -> Folded:
    """The prose of many texts, folded as by `fold`, and without optional marks."""
    return plain_spelling(fold([prose_text(text) for text in texts]))


def _without_html(text: str) -> str:
    for _ in range(_LAYERS_OF_ESCAPING):
        if "<" not in text and "&" not in text:
            break
        before = text
        if "<![CDATA[" in text:
            text = text.replace("<![CDATA[", "").replace("]]>", "")
        text = visible_text(text, gap="\n")
        if text == before:
            break
    return text


def _digest(text: str, dropped: list[str]) -> str:
    (words,) = spaced_letters(plain_spelling(fold([text])))
    parts = [words.replace(" ", ""), *(without_tracking(target) for target in dropped if target)]
    return hashlib.sha256("\n".join(parts).encode("utf-8", "surrogatepass")).hexdigest()


def _says_little(text: str) -> bool:
    letters = islice(re.finditer(_LETTER, text), _FEWEST_LETTERS)
    return sum(2 if letter["wide"] else 1 for letter in letters) < _FEWEST_LETTERS


def only_prose(text: str) -> str:
    """To show to people. A text that is little more than links keeps them, as they decide."""
    prose = prose_text(text)
    return text if _DIGEST_OF_LINKS.fullmatch(prose[-65:]) else prose
