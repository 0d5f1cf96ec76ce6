"""The symbols that change what a short text says, although they are no part of its words."""

import re

from es_simhash.core.text.characters import CODE_POINT
from es_simhash.core.text.prose import fold_prose

LONGEST = 300
"""Characters. In a longer text, another symbol is a correction."""
_ANY = re.compile("[&+#×*÷^<>=≤≥≠%$€£¥₹₩＋＃＊＾＜＞＝％＄￡￥]", re.ASCII)
_SIGN = re.compile(
    r"""
    (?<=\b[a-z]) (?:\+\+|[+#]) (?![ ]*[0-9a-z]\b | \w)         # C++, C#, A+
    | (?:(?<=[0-9)]) | (?<=[0-9][a-z]) | (?<=\b[a-z]))
      [ ]* (?:[+×*÷^≤≥≠]|[<>=]=?) [ ]* (?=[-(0-9] | [a-z]\b)  # an operator between two terms
    | (?<=[0-9]) [ ]? [%$€£¥₹₩] | [$€£¥₹₩] (?=[ ]?[0-9])
    """,
    re.ASCII | re.VERBOSE,
)


def signs_differ(text: str, other: str) -> bool:
    """Whether two short texts have other operators, currencies or signs after a letter."""
    if text == other or max(len(text), len(other)) > LONGEST:
        return False
    return _signs(text) != _signs(other)


def _signs(text: str) -> str:
    if not _ANY.search(text):
        return ""
    codes = (fold_prose([text]).entries & CODE_POINT).astype("<u4")
    found = _SIGN.findall(codes.tobytes().decode("utf-32-le", "surrogatepass"))
    return "".join(found).replace(" ", "").replace("*", "×")
