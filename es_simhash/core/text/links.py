"""Drops web addresses and encoded data from a text."""

import re
import string
from collections.abc import Callable

_SPACED = r"\u00a1-\u00aa\u00ac-\u00ba\u00bc-\u0dff\u1e00-\u1fff"
"""Scripts that put a space after an address. In the others, the sentence goes on without one."""
_PATH = rf"[\w!#$%&'()*+,./:;=?@~{_SPACED}-]*"
# Chinese belongs to an address only where more of the address follows it.
_INSIDE = r"(?:(?<=[/=])[\u3040-\u9fff\uac00-\ud7a3]{1,40}(?=[/&?#]|\.[a-z])|\[\w*\](?=[=\[]))"
_REST = rf"{_PATH}(?:{_INSIDE}{_PATH})*"
# A word that runs into "http" is no part of the scheme.
_SCHEME = r"(?i:https?|(?<![a-z])(?![a-z]{1,11}https?:)[a-z][a-z0-9+]{1,11})"
_DOMAIN_END = r"\.(?:com|org|net|edu|gov|info|app|dev|news|link|example|(?!js)[a-z]{2})/"
# Compiled on first use, since its wide ranges would slow the start of every command.
_LINK = (
    rf"(?a)(?:{_SCHEME}://|(?<![\w.@])(?i:www)\.(?=\w))[\w.:@%{_SPACED}-]*(?:[/?#]{_REST})?"
    rf"|(?<![\w.@-])(?:mailto:|magnet:\?|data:[a-z]+/[\w.+;=-]{{1,100}},"
    rf"|[a-z0-9][a-z0-9.-]{{0,100}}{_DOMAIN_END}){_REST}"
)
# Each opens with one fixed character, which is many times quicker to find than `_LINK` is.
_SIGNS_OF_LINK = (
    re.compile(rf"{_DOMAIN_END}|\.(?<=[wW]{{3}}\.)"),
    re.compile(r":(?://|(?<=mailto:)|(?<=magnet:)|(?<=data:))"),
)
_BEFORE_SIGN = 110
"""More than any address has before its first sign."""
_GAP = re.compile(r"[ \n\u3000-\u3002\uff0c]")
_TRACKING = re.compile(
    r"(?<=[?&])(?:utm_\w+|mc_[ce]id|_hs\w+|\w{1,4}clid|igshid|spm)=[^&#]*&?", re.ASCII
)

_BASE64 = "[A-Za-z0-9+/_-]"
_SHORTEST_BLOB = 60
_WRAP = r"(?: ?\r?\n[ \t>]{0,20}| |(?:\\r)?\\n)"
_BLOB = re.compile(
    rf"(?:(?P<header>(?i:data:[\w.+/;=-]{{0,100}};base64,))\s?(?:{_BASE64}|%[23][BDFbdf])*"
    rf"|(?<!{_BASE64}){_BASE64}{{{_SHORTEST_BLOB},}})"
    rf"(?P<lines>(?:{_WRAP}{_BASE64}{{40,}})+)?"
    # A short last line is told from a word by its padding, or by its length and what follows it.
    rf"(?:{_WRAP}(?:{_BASE64}{{0,39}}(?==(?!\w))"
    rf"|(?(lines)(?:{_BASE64}{{4}}){{1,9}}(?=[\r\n)\"']|\Z)|(?!))))?={{0,2}}",
    re.ASCII,
)
_BASE64_AS_X = bytes(ord("x" if re.match(_BASE64, chr(code)) else " ") for code in range(256))
"""Looking for a run of x is many times quicker than looking for `_BLOB`."""
_HEX_DUMP = re.compile(r"(?=[0-9\s]*[a-fA-F])(?=[a-fA-F\s]*[0-9])[0-9a-fA-F\s]{200,}", re.ASCII)


def without_links(text: str, dropped: list[str]) -> str:
    """The text with a space for each address, which goes into `dropped`."""

    def drop(address: str) -> str:
        dropped.append(address)
        return " "

    return replace_links(text, drop)


def replace_links(text: str, replacement: Callable[[str], str]) -> str:
    def replace(link: re.Match[str]) -> str:
        address = link[0].rstrip("!'()*,.:;?")
        return replacement(address) + link[0][len(address) :]

    pieces: list[str] = []
    done = 0
    for at in sorted(sign.start() for signs in _SIGNS_OF_LINK for sign in signs.finditer(text)):
        if at >= done:
            start = max(done, at - _BEFORE_SIGN)
            start = max(start, text.rfind(" ", start, at))
            end = gap.start() if (gap := _GAP.search(text, at)) else len(text)
            pieces += text[done:start], re.sub(_LINK, replace, text[start:end])
            done = end
    return "".join([*pieces, text[done:]])


def without_tracking(address: str) -> str:
    """The address without the parameters that only say who followed it."""
    return _TRACKING.sub("", address).rstrip("?&")


def without_data(text: str, dropped: list[str]) -> str:
    """The text with a slash for each blob of base64 or hex, which goes into `dropped`."""

    def drop(blob: re.Match[str]) -> str:
        if not (blob["header"] or _is_encoded(blob[0])):
            return blob[0]
        dropped.append("".join(blob[0].split()))
        return "/"  # leaves whole the link or address that held it

    runs = text.encode("ascii", "replace").translate(_BASE64_AS_X)
    if b"x" * _SHORTEST_BLOB in runs or ";base64," in text:
        return _BLOB.sub(drop, text)
    return text


def _is_encoded(run: str) -> bool:
    """False for a gene, a long number, a checksum, a ruled line, and words run together."""
    upper, lower, digits = (
        sum(map(run.count, kind))
        for kind in (string.ascii_uppercase, string.ascii_lowercase, string.digits)
    )
    mixed = digits > 0 and 3 <= lower <= 3 * upper and 2 * (upper + lower) > len(run)
    return mixed or _HEX_DUMP.fullmatch(run) is not None
