"""Finds the signature and the small print among the text that two documents share.

By its shape alone, one footer under two notes looks like one article under two headlines. So a
shared passage is boilerplate only if its wording says so.

Verdicts depend on this module, and each Python knows other letters. So every pattern is ASCII in
its classes.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from es_simhash.core.arrays import bounds_of
from es_simhash.core.text.characters import fold, spaced_letters
from es_simhash.core.text.shingles import Shingles, shingle_sets
from es_simhash.core.text.spelling import plain_spelling

_SHARED = 0.7
"""A piece is shared if the other text has this much of its shingles."""
_FEWEST_TERMS = 3
# Lengths are in bytes of UTF-8, in which Chinese and English say about as much.
_BETWEEN_TERMS = 300
_FAREWELL = 30
_SIGNATURE_LINE = 120
_SIGNATURE = 400

_pattern = partial(re.compile, flags=re.ASCII)
_SIGNATURE_MARK = "-- "
_BREAK = _pattern(r"[\r\n]+|(?<=[。！？])|(?<=[.!?]) +")
_SENTENCE_END = _pattern(r"(?<!Ltd|Inc|LLC|LLP|plc|orp| Co| St| Rd)[.!?。！？][\"”’)）]?$")
_HEADER = _pattern(
    r"(?:From|To|Cc|Reply-To|Sent|Date|Subject|MIME-Version|Content-[\w-]+|发件人|收件人|抄送|主题)[:：]"
)
_CONTACT = _pattern(
    r"(?i)\w@\w|\+\d[\d ()-]{7}|\b(?:tel|telephone|phone|mobile|fax)\b.{0,3}\d"
    r"|(?:电话|電話|手机|传真|地址)[:：]",
)

# These are matched against folded words with single spaces between them.
_GREETING = _pattern(
    r"(?:hi|hello|hey|dear|good (?:morning|afternoon|evening)|hallo|bonjour|hola)(?!\S)"
    r"|.{0,12}(?:您好|你好|大家好|尊敬的|亲爱的|各位)"
)
_SIGN_OFF = _pattern(
    r"(?:with )?(?:(?:best|kind|kindest|warm|warmest) )?(?:regards|wishes)|best|cheers"
    r"|(?:many )?thanks(?: and regards)?|thank you|(?:yours )?(?:sincerely|faithfully|truly)"
    r"|sent from my \S+|mit freundlichen gr\S+|cordialement|saludos|atentamente"
    r"|此致(?: ?敬礼)?|祝好|谢谢|顺[颂祝]\S{2,4}"
)
_NOTICE = _pattern(
    r"\b(?:(?:this|the information in this) (?:e ?mail|mail|message|communication|transmission)"
    r"|(?:intended|named) (?:recipient|addressee)|the sender|disclaimer|unsubscribe"
    r"|you (?:are receiving|(?:have )?received) this|registered (?:office|in)|past performance"
    r"|confidentiality not|diese e ?mail|diese nachricht|ce message|ce courriel"
    r"|este (?:mensaje|correo))"
    r"|[本此该][封电子]{0,3}(?:邮件|电邮|邮箱|信件|函|信息|消息)|[发寄收]件[人者]|免责|保密声明|退订"
)
_LEGAL_TERM = _pattern(
    rf"{_NOTICE.pattern}"
    r"|\b(?:confiden[tc]i|privileg|recipient|addressee|intended|in error|by mistake|attach|delet"
    r"|destroy|disclos|distribut|prohibit|unlawful|unauthori|liab|responsib|virus|warrant|guarantee"
    r"|monitor|privacy|personal data|registered|regulated|subscri|preferences|opinions|views"
    r"|binding|contract|advice|rights reserved|copyright|printing|notify"
    r"|vertraulich|empf|absender|gestattet|destinata|remitente|interdit|prohibid)"
    r"|保密|机密|收件|附件|误收|删除|销毁|禁止|严禁|不得|未经|授权|责任|病毒|隐私|观点|立场|不构成|仅供"
    r"|版权|打印|订阅|监控"
)


class _Piece(NamedTuple):
    """A sentence, or as much of one as stands on one line."""

    text: str
    words: str
    shared: bool

    @property
    def size(self) -> int:
        return len(self.words.encode())

    @property
    def ends_sentence(self) -> bool:
        return _SENTENCE_END.search(self.text[-5:]) is not None


def without_boilerplate(prose: str, other: str) -> tuple[str, str]:
    """Each text without the signature and the notices that the other has too."""
    (texts, words, shingles), (other_texts, other_words, other_shingles) = _cut(prose), _cut(other)
    pieces = map(_Piece, texts, words, _are_shared(shingles, other_shingles))
    other_pieces = map(_Piece, other_texts, other_words, _are_shared(other_shingles, shingles))
    return _own_text(list(pieces)), _own_text(list(other_pieces))


def _cut(prose: str) -> tuple[list[str], list[str], Shingles]:
    texts = [p if p == _SIGNATURE_MARK else p.strip() for p in _BREAK.split(prose) if p.strip()]
    folded = plain_spelling(fold(texts))
    return texts, [" ".join(text.split()) for text in spaced_letters(folded)], shingle_sets(folded)


def _are_shared(pieces: Shingles, other: Shingles) -> list[bool]:
    found = np.diff(bounds_of(np.isin(pieces.hashes, other.hashes))[pieces.bounds])
    return list(found >= _SHARED * np.diff(pieces.bounds))


def _own_text(pieces: list[_Piece]) -> str:
    dropped = set(range(_signature_start(pieces), len(pieces)))
    for shared, run in groupby(range(len(pieces)), lambda at: pieces[at].shared):
        if shared:
            dropped.update(_notices(pieces, list(run)))
    if dropped:
        dropped.update(at for at, piece in enumerate(pieces) if _is_heading(piece))
    return "\n".join(p.text for at, p in enumerate(pieces) if not (p.shared and at in dropped))


def _signature_start(pieces: list[_Piece]) -> int:
    """Where a mail's message ends, or the number of pieces if nothing shows it."""
    letter_end = _end_of_letter(pieces)
    last_own = max((at for at, piece in enumerate(pieces) if not piece.shared), default=None)
    for at, (before, piece) in enumerate(pairwise(pieces), 1):
        signs_off = _SIGN_OFF.fullmatch(piece.words) and not piece.ends_sentence
        if signs_off or piece.text == _SIGNATURE_MARK or at == letter_end:
            return at
        # Weaker signs count only where the text's own words end in a sentence, as no headline does.
        ends_message = at - 1 == last_own and before.ends_sentence
        if ends_message and (piece.text == "--" or _opens_with_card(pieces[at : at + 8])):
            return at
    return len(pieces)


def _opens_with_card(pieces: list[_Piece]) -> bool:
    """Whether short lines lead to a telephone number or an address."""
    for piece in pieces:
        if not _could_sign(piece):
            return False
        if _CONTACT.search(piece.text):
            return True
    return False


def _end_of_letter(pieces: list[_Piece]) -> int | None:
    """Where shared text starts, if a greeting and whole sentences of its own come before it."""
    if not pieces or not _GREETING.match(pieces[0].words):
        return None
    end = 1 + sum(1 for _ in takewhile(lambda piece: not piece.shared, pieces[1:]))
    own = sum(piece.size for piece in pieces[:end] if not piece.shared)
    return end if own > _FAREWELL and pieces[end - 1].ends_sentence else None


def _notices(pieces: list[_Piece], run: list[int]) -> Iterator[int]:
    """The pieces of a shared run that are a legal notice, or the signature above one."""
    offsets = dict(zip(run, bounds_of(pieces[at].size for at in run).tolist(), strict=False))
    clusters: list[list[int]] = []
    for at in run:
        if _LEGAL_TERM.search(pieces[at].words):
            if not clusters or offsets[at] - offsets[clusters[-1][-1] + 1] > _BETWEEN_TERMS:
                clusters.append([])
            clusters[-1].append(at)
    for cluster in clusters:
        start, last = cluster[0], cluster[-1]
        words = " ".join(piece.words for piece in pieces[start : last + 1])
        terms = len(_LEGAL_TERM.findall(words))
        if _NOTICE.search(words) and terms >= max(_FEWEST_TERMS, len(words) / _BETWEEN_TERMS):
            while (
                start > run[0]
                and _could_sign(pieces[start - 1])
                and offsets[cluster[0]] - offsets[start - 1] <= _SIGNATURE
            ):
                start -= 1
            if offsets[run[-1]] - offsets[last] - pieces[last].size <= _BETWEEN_TERMS:
                last = run[-1]
            yield from range(start, last + 1)


def _is_heading(piece: _Piece) -> bool:
    """Whether it is a mail's header or a greeting on a line of its own."""
    greets = _GREETING.match(piece.words) and piece.text.endswith((",", "，", ":", "："))
    return bool(greets or _HEADER.match(piece.text))


def _could_sign(piece: _Piece) -> bool:
    """Whether it could be a name, an address or a short farewell."""
    return piece.size <= (_FAREWELL if piece.ends_sentence else _SIGNATURE_LINE)
