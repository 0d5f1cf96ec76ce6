"""Cuts Chinese into words, by jieba."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from es_simhash.core.imports import import_quietly

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003fffd"
_HAN_RUN = f"([{_HAN}]+)"


@cache
def _tokenizer() -> Any:
    # Our own instance cannot see words that the host program adds. Filling it directly avoids
    # `initialize`, which logs and trusts a cache file in the shared temp folder.
    tokenizer = import_quietly("jieba").Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def cut_chinese(text: str) -> Iterator[str]:
    """Every character of the text, in pieces: Chinese words, and whatever lies between them."""
    for position, piece in enumerate(re.split(_HAN_RUN, text)):
        if position % 2:
            # The HMM reads a global list that the host's `jieba.del_word` writes to.
            yield from _tokenizer().cut(piece, HMM=False)
        elif piece:
            yield piece
