# /// script
# requires-python = "==3.13.*"
# dependencies = ["jieba==0.42.1", "numpy", "opencc==1.4.2", "regex"]
# ///
"""Derive the character table from Unicode 15.1 (Python 3.13's) and OpenCC's dictionaries.

    uv run scripts/make_character_table.py OUT.npz

The shipped table is part of the version 1 recipes and is never replaced: newer data means a new
table and new recipe versions. es_simhash/core/text/characters.py describes the layout.
"""

import sys
import unicodedata
from collections import Counter

import jieba
import numpy as np
import opencc
import regex

LETTER, WIDE, NUMERAL, ORDER_SHIFT, MARK, EXPANDS = 1 << 21, 1 << 22, 1 << 23, 24, 1 << 30, 1 << 31
EVERY_CHARACTER = [chr(code) for code in range(0x110000)]
COMBINING_CLASSES = sorted({unicodedata.combining(c) for c in EVERY_CHARACTER})
NUMERALS = "0123456789零一二两三四五六七八九十百千万亿"
# OpenCC converts these only inside phrases (瞭解 to 了解), so no single character shows the link.
PHRASE_VARIANTS = "瞭了 藉借 覆复 甦苏 彷仿 揹背 薰熏 伕夫 菓果"
LOOKALIKES = {"−": "-", "–": "-", "‐": "-", "‒": "-", "〇": "零", "٫": "."}

is_invisible = regex.compile(r"\p{Default_Ignorable_Code_Point}").match
is_han = regex.compile(r"[\p{Han}\U00020000-\U0003FFFD]").match
is_kana = regex.compile(r"[\p{Hiragana}\p{Katakana}ー]").match


def simplified_forms() -> dict[str, str]:
    """One Simplified character for each family of characters that any conversion links.

    Whole families are joined because conversion depends on context (乾燥 to 干燥, but 乾隆 stays),
    and both sides of either choice must come out equal.
    """
    to_simplified = [opencc.OpenCC(name) for name in ("t2s", "tw2s", "hk2s")]
    to_traditional = [opencc.OpenCC(name) for name in ("s2t", "s2tw", "s2hk")]
    han = [c for c in EVERY_CHARACTER if is_han(c) and unicodedata.is_normalized("NFKD", c)]
    families = {c: {c} for c in han}
    links = [tuple(pair) for pair in PHRASE_VARIANTS.split()]
    for converter in to_simplified + to_traditional:
        links += zip(han, converter.convert("\n".join(han)).split("\n"), strict=True)
    for before, after in links:
        if after in families and families[before] is not families[after]:
            joined = families[before] | families[after]
            families.update(dict.fromkeys(joined, joined))

    # The form that jieba knows best keeps folded text readable to the `words` recipe.
    uses: Counter[str] = Counter()
    for word, count in jieba.Tokenizer.gen_pfdict(jieba.get_dict_file())[0].items():
        uses.update(dict.fromkeys(word, count))

    def rarity(c: str) -> tuple[bool, int, str]:
        return to_simplified[0].convert(c) != c, -uses[c], c

    return {c: min(family, key=rarity) for c, family in families.items() if len(family) > 1}


def is_mark(c: str) -> bool:
    return unicodedata.category(c) in ("Mn", "Mc")


def is_letter(c: str) -> bool:
    # The two ideographic planes count whole, so that characters yet to be encoded are text too.
    return c.isalnum() or "\U00020000" <= c <= "\U0003fffd"


def folded(c: str, replacements: dict[str, str]) -> str:
    if is_invisible(c):
        return ""
    pieces = c
    for _ in range(2):  # decomposing can bare a capital, and folding can bare an accent
        pieces = unicodedata.normalize("NFKD", pieces.casefold())
    pieces = "".join(
        str(unicodedata.decimal(piece)) if piece.isdecimal() else replacements.get(piece, piece)
        for piece in pieces
    )
    if len(pieces) > 1 and not any(map(is_letter, pieces)) and not all(map(is_mark, pieces)):
        return " "
    return pieces


def entry(c: str) -> int:
    if is_mark(c):
        order = COMBINING_CLASSES.index(unicodedata.combining(c))
        return ord(c) | LETTER | MARK | order << ORDER_SHIFT
    if not is_letter(c):
        return ord(c)
    return ord(c) | LETTER | WIDE * bool(is_han(c) or is_kana(c)) | NUMERAL * (c in NUMERALS)


def main(path: str) -> None:
    replacements = simplified_forms() | LOOKALIKES
    entries, pieces, piece_counts = [], [], []
    for c in EVERY_CHARACTER:
        result = folded(c, replacements)
        if len(result) == 1:
            entries.append(entry(result))
        else:
            entries.append(EXPANDS | len(piece_counts))
            pieces.extend(map(entry, result))
            piece_counts.append(len(result))
    # Most entries are their code point plus the same amount as their neighbour's: store the runs.
    offsets = np.array(entries, np.uint32) - np.arange(len(entries), dtype=np.uint32)
    starts = np.flatnonzero(np.r_[True, offsets[1:] != offsets[:-1]])
    np.savez_compressed(
        path,
        run_offsets=offsets[starts],
        run_lengths=np.diff(starts, append=len(entries)).astype(np.int32),
        pieces=np.array(pieces, np.uint32),
        piece_counts=np.array(piece_counts, np.uint8),
    )


if __name__ == "__main__":
    main(sys.argv[1])
