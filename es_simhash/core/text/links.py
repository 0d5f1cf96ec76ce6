"""Drops web addresses and encoded data from a text."""

import re
import string

_SPACED = r"\u00a1-\u00aa\u00ac-\u00ba\u00bc-\u0dff\u1e00-\u1fff"
"""Scripts that put a space after an address. In the others, the sentence goes on without one."""
_PATH = rf"[\w!#$%&'()*+,./:;=?@~{_SPACED}-]*"
# Chinese belongs to an address only where more of the address follows it.
_INSIDE = r"(?:(?<=[/=])[\u3040-\u9fff\uac00-\ud7a3]{1,40}(?=[/&?#]|\.[a-z])|\[\w*\](?=[=\[]))"
_REST = rf"{_PATH}(?:{_INSIDE}{_PATH})*"
_SCHEME = "(?i:https?|s?ftps?|wss?|file|git|ssh|s3|rtsp|mms|ed2k|thunder)"
_DOMAIN_END = r"\.(?:com|org|net|edu|gov|info|app|dev|news|link|example|(?!js)[a-z]{2})/"
_LINK = re.compile(
    rf"(?:{_SCHEME}://|(?<![\w.@])(?i:www)\.(?=\w))[\w.:@%{_SPACED}-]*(?:[/?#]{_REST})?"
    rf"|(?<![\w.@-])(?:mailto:|magnet:\?|data:[a-z]+/[\w.+;=-]{{1,100}},"
    rf"|[a-z0-9][a-z0-9.-]{{0,100}}{_DOMAIN_END}){_REST}",
    re.ASCII,
)
_SIGN_OF_LINK = re.compile(rf"{_DOMAIN_END}|\.(?<=(?i:www)\.)", re.ASCII)
_SIGN_OF_SCHEME = re.compile(r":(?://|(?<=mailto:)|(?<=magnet:)|(?<=data:))")
_TRACKING = re.compile(
    r"(?<=[?&])(?:utm_\w+|mc_[ce]id|_hs\w+|\w{1,4}clid|igshid|spm)=[^&#]*&?", re.ASCII
)

_BASE64 = "[A-Za-z0-9+/_-]"
_SHORTEST_BLOB = 60
_WRAP = r"(?:[\s>]{1,20}|(?:\\r)?\\n)"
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

    def drop(link: re.Match[str]) -> str:
        address = link[0].rstrip("!'()*,.:;?")
        dropped.append(address)
        return " " + link[0][len(address) :]

    if _SIGN_OF_SCHEME.search(text) or _SIGN_OF_LINK.search(text):
        return _LINK.sub(drop, text)
    return text


def without_tracking(address: str) -> str:
    """The address without the parameters that only say who followed it."""
    return _TRACKING.sub("", address).rstrip("?&")


def without_data(text: str, dropped: list[str]) -> str:
    """The text without its blobs of base64 or hex, which go into `dropped`."""

    def drop(blob: re.Match[str]) -> str:
        if not (blob["header"] or _is_encoded(blob[0])):
            return blob[0]
        dropped.append("".join(blob[0].split()))
        return ""  # a space would cut an address that holds a long token in two

    runs = text.encode("ascii", "replace").translate(_BASE64_AS_X)
    if b"x" * _SHORTEST_BLOB in runs or ";base64," in text:
        return _BLOB.sub(drop, text)
    return text


def _is_encoded(run: str) -> bool:
    """False for a gene, a long number, a checksum, and words that have lost their spaces."""
    upper, lower, digits = (
        sum(map(run.count, kind))
        for kind in (string.ascii_uppercase, string.ascii_lowercase, string.digits)
    )
    return (digits > 0 and 3 <= lower <= 3 * upper) or _HEX_DUMP.fullmatch(run) is not None
