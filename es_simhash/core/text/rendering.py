"""HTML or Markdown as plain text that lacks nothing but its formatting.

Unlike the prose that fingerprints read, it keeps link targets, pictures, code and unknown tags.
"""

import hashlib
import html
import re

from es_simhash.core.text.links import replace_links, without_tracking
from es_simhash.core.text.markdown import INLINE_LINK
from es_simhash.core.text.markup import (
    BLOCK,
    EMPTY,
    INLINE,
    SIGN_OF_HTML,
    TAG,
    unescaped,
    without_hidden,
)

_KNOWN_TAG = re.compile(
    rf"(?ai)<(?P<closes>/?)(?P<name>!doctype|{INLINE}|{BLOCK}|{EMPTY})(?=[\s/>])"
)
_IN_PLACE_OF = dict.fromkeys([*INLINE.split("|"), "img", "input"], "") | {
    "br": "\n",
    "td": " ",
    "th": " ",
    "sup": "^",
    "del": "~~",
    "s": "~~",
}
"""Every other tag starts a paragraph."""
_ATTRIBUTE = re.compile(r"""(?a)\s([\w:-]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]+))?""")
_HOLDS_TARGET = re.compile(r"(?:href|src|srcset|poster|original|action)$")
_HOLDS_WORDS = ("alt", "value", "start")
_CHOICES = ("checked", "selected")

_CODE = re.compile(r"(?s)```.*?```|`[^`\n]+`")
_FORMATTING = re.compile(
    # A quotation's > is told from "greater than" by what follows it.
    r"(?m)^[ \t]*(?:>(?! ?[0-9=])[ \t]*)*(?:#{1,6} |[*•] |[-=_*~]{3,}[ \t]*$)?"
)
_EMPHASIS = re.compile(
    r"([*_])(?<![0-9A-Za-z*_].)(\1{0,2})(?! )([^*_\n]+)(?<! )\2\1(?![0-9A-Za-z])"
)
_HEX_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def rendered(text: str) -> str:
    """Each link target and picture becomes one made-up word, which comes before its label."""
    if "<" in text and SIGN_OF_HTML.search(text):
        text = _CODE.sub(lambda code: html.escape(code[0], quote=False), text)
        text = TAG.sub(_in_place_of_tag, without_hidden(text))
    text = "\n".join(unescaped(text).splitlines())
    if "](" in text:
        text = INLINE_LINK.sub(lambda link: _word_for(link["target"] or "") + link["label"], text)
    text = _FORMATTING.sub("", replace_links(text, _word_for))
    return _EMPHASIS.sub(r"\3", text)


def _in_place_of_tag(tag: re.Match[str]) -> str:
    known = _KNOWN_TAG.match(tag[0])
    if not known:
        return tag[0]  # perhaps a ticker, as in <XON>, or a type, as in List<String>
    name = known["name"].lower()
    if name in ("link", "meta", "!doctype") or (name == "sup" and known["closes"]):
        return " "
    targets, words = [], []
    for key, value in _ATTRIBUTE.findall(tag[0]):
        key, value = key.lower(), value.strip("\"'")
        if _HOLDS_TARGET.search(key) or "url(" in value:
            targets.append(_word_for(unescaped(value)))
        elif key in _HOLDS_WORDS or key in _CHOICES:
            words.append(f" {key if key in _CHOICES else html.escape(unescaped(value))} ")
    return "".join([_IN_PLACE_OF.get(name, "\n\n"), *targets, *words])


def _word_for(address: str) -> str:
    """A digest, since case and punctuation count in an address."""
    address, mark, fragment = address.strip("<> ").partition("#")
    plain = f"{without_tracking(address)}{mark}{fragment}".encode("utf-8", "surrogatepass")
    return f" {hashlib.sha256(plain).hexdigest()[:32].translate(_HEX_AS_LETTERS)} "
