"""A text as its sentences and lines, each reduced to the words, figures and signs that it says.

Whatever is in doubt counts. A mistake then keeps a copy, and never loses a statement.
"""

import re
from typing import NamedTuple

from es_simhash.core.text.characters import CODE_POINT, LETTER, fold

WIDE = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
"""Han and kana, between which a space means nothing."""
_NARROW = r"a-z\x80-\u303f\u3100-\u33ff\ua000-\U0001ffff\U00040000-\U0010ffff"

_IN_ASCII = {
    **dict.fromkeys("‘’‚ʼ′", "'"),
    **dict.fromkeys("“”„«»‹›「」『』《》〈〉〝〞″", '"'),
    **dict.fromkeys("，、،؛¡¿", ", "),
    **dict.fromkeys("。｡।", ".\n"),
    **dict.fromkeys("【〔〖", "["),
    **dict.fromkeys("】〕〗", "]"),
    **dict.fromkeys("—―", "-"),
    **dict.fromkeys("…⋯", "... "),
    **dict.fromkeys("！‼", "!\n"),
    **dict.fromkeys("？؟", "?\n"),
    **{raised: f"^{plain}" for raised, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)},
}


class _Folding(dict[int, str]):
    """For `str.translate`: the frozen table, except where that would blank a sign such as ≠."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = _IN_ASCII.get(character) or self._folded(character)
        return self[code]

    @staticmethod
    def _folded(character: str) -> str:
        if character.isspace() or character < " ":
            return "\n" if character == "\n" else " "
        entries = fold([f"a{character}"]).entries[1:-1].tolist()  # a mark needs a letter
        folded = "".join(chr(entry & CODE_POINT) for entry in entries)
        if folded == " ":
            return f" {character} "
        is_sign = not folded.isascii() and not all(entry & LETTER for entry in entries)
        is_number = folded[:1].isdecimal() and not character.isdecimal()  # ①5 is not 15
        return f" {folded} " if is_sign or is_number else folded


_FOLDING = _Folding()

_WRAP = re.compile(r"\n(?: *(?=[a-zß-öø-ÿα-ωа-я])|(?<=[,:，、：]\n)\s*)")
_DIGIT = "[0-9０-９]"
_THOUSANDS = re.compile(rf"[,，](?<={_DIGIT}.)(?<!{_DIGIT}{{4}}.)(?={_DIGIT}{{3}}(?!{_DIGIT}))")
_MILLI = re.compile(r"m(?<![A-Za-z]m)(?=(?:W|Wh|Pa|Hz|J|V|Ω|B)(?![A-Za-z]))")
_BITS = re.compile(r"b(?<=(?<![A-Za-z])[kKMGT]b)(?=(?:ps)?(?![A-Za-z]))")
_APOSTROPHE = re.compile(r"'(?<=[a-z]')(?=[a-z])")
_CLOSERS = r"""["')\]]*"""
_AFTER_STOP = re.compile(rf"([.!?](?<![.!?].)[.!?]*{_CLOSERS})(?: +|(?=[{WIDE}]))")
_ONE_WORD = re.compile(rf" *[^ {WIDE}]+ *")

_ALWAYS_COUNTS = rf"""
    [{_NARROW}]+ | [{WIDE}]+
  | (?:(?<![a-z.])\.)?[0-9]+(?:[.,:][0-9]+)*
  | [\#$%&*+/<=>@\\^_{{|}}~]
  | (?<=[0-9])['"]                            # feet and inches
  | [:;]'?-?[()](?![0-9{_NARROW}{WIDE}])      # smileys
"""
_IN_PROSE = re.compile(
    rf"""(?x){_ALWAYS_COUNTS}
  | -(?=\ *[$€£¥.(]?\ *[0-9])                 # a minus
  | (?<![a-z])(?<![{WIDE}])-(?=-?[a-z])       # an option, as in rm -rf
  | (?<=[a-z])-(?![a-z{WIDE}-])               # a grade or a charge, as in AB-
  | (?<=(?<![a-z])[a-z]\ )- | -(?=\ ?[b-hj-z](?![a-z]))   # beside a variable
  | \((?=[$€£¥ ]*[0-9][0-9.,]*\))             # a loss in accounts
    """
)
_IN_FORMULA = re.compile(rf"(?x){_ALWAYS_COUNTS} | [-()\[\]] | !(?==)")
_OPERATOR = re.compile(r"[*+/<=>^×÷]")
_SPACE_AFTER_WIDE = re.compile(rf" (?<=[{WIDE}] )")


class Sentence(NamedTuple):
    said: str
    """Its words, figures and signs, each but Han and kana followed by a space."""
    is_doubtful: bool
    """One word within a line, which may be an abbreviation or the end of a wrapped sentence."""


class Sentences(NamedTuple):
    parts: list[Sentence]
    ends_in_stop: bool
    """An ellipsis is no stop."""


def sentences_of(text: str) -> Sentences:
    """The text must have been `rendered`."""
    text = _THOUSANDS.sub("", _WRAP.sub(" ", text))
    # Case does not count, but it is all that tells mW from MW, and Mb from MB.
    text = _BITS.sub("bit", _MILLI.sub("milli", text))
    text = _APOSTROPHE.sub("", text.translate(_FOLDING))
    parts, is_wrapped = [], False
    for line in _AFTER_STOP.sub("\\1\r", text).split("\n"):
        pieces = line.rstrip(" \r").split("\r")
        for piece in pieces:
            if said := _said(piece):
                stands_alone = len(pieces) == 1 and not is_wrapped
                parts.append(Sentence(said, not stands_alone and bool(_ONE_WORD.fullmatch(piece))))
        is_wrapped = bool(pieces[-1]) and not _ends_in_stop(line)
    return Sentences(parts, _ends_in_stop(text))


def _said(piece: str) -> str:
    tokens = (_IN_FORMULA if _OPERATOR.search(piece) else _IN_PROSE).findall(piece)
    said = " ".join([*tokens, ""])
    return said if said.isascii() else _SPACE_AFTER_WIDE.sub("", said)


def _ends_in_stop(text: str) -> bool:
    text = text.rstrip("\"')] \r\n")
    return text.endswith((".", "!", "?")) and not text.endswith("..")
