"""Drops the letters and digits of Markdown that its HTML would not show.

The rest of the syntax is punctuation, which never counts. No pattern looks past the next bracket
that it cannot pair, which keeps the time linear.
"""

import re

from es_simhash.core.text.markup import without_hidden

_LABEL = r"\[(?P<label>[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]"
_TITLE = r"""(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'|\([^()\n]*\))"""
# A target has a Latin letter or a slash, unlike the aside in [1](2005) or [图](记者摄).
_PATH = r"(?=[^\s()]*[A-Za-z/#])[^\s()]+(?:\([^\s()]*\)[^\s()]*)*"
INLINE_LINK = re.compile(
    rf"(?P<image>!?){_LABEL}\(\s*(?:(?P<target><[^<>\n]*>|{_PATH})(?:\s+{_TITLE})?\s*)?\)",
    re.ASCII,
)
_REFERENCE_LINK = re.compile(rf"(?P<image>!?){_LABEL}(?:\[(?P<name>[^\[\]]*)\])?")
# The target must look like one, or a line of dialogue such as "[Ann]: Yes." would go too.
_DEFINITION = re.compile(
    r"^ {0,3}\[(?P<name>[^\[\]^][^\[\]]*)\]:\s{0,20}"
    rf"(?P<target>(?=[<#/]|[!-~]*(?:/|\.[a-z]|:[a-z]))\S+)(?:\s{{1,20}}{_TITLE})?[ \t\r]*$",
    re.ASCII | re.MULTILINE,
)
_FENCE_LANGUAGE = re.compile(
    r"^([ \t>]*(?:```+|~~~+)) ?[\w+#.-]+(?: [^\n`={]*[={][^\n`]*$|(?=[ \t\r]*$))",
    re.ASCII | re.MULTILINE,
)
_TICKED_BOX = re.compile(r"^([ \t>]*[-*+] )\[[xX]\](?= )", re.MULTILINE)
_FIRST_ITEM = re.compile(r"1(?<![^\s>]1)\. ", re.ASCII)
_ITEM_NUMBER = re.compile(r"^([ \t>]*)([0-9]{1,3})\.(?= )", re.MULTILINE)


def without_markdown(text: str, dropped: list[str]) -> str:
    """The text as its page would read. Targets that leave no words behind go into `dropped`."""
    if "<!--" in text:
        text = without_hidden(text)
    if "]" in text:
        text = _without_targets(text, dropped)
        if "[x] " in text or "[X] " in text:
            text = _TICKED_BOX.sub(r"\1", text)
    if "```" in text or "~~~" in text:
        text = _FENCE_LANGUAGE.sub(r"\1", text)
    if _has_numbered_list(text):
        text = _ITEM_NUMBER.sub(r"\1", text)
    return text


def _without_targets(text: str, dropped: list[str]) -> str:
    targets: dict[bytes, str] = {}

    def define(definition: re.Match[str]) -> str:
        targets[_key(definition["name"])] = definition["target"]
        return ""

    def words(link: re.Match[str], target: str) -> str:
        if link["label"].strip() and not link["image"]:
            return link["label"]
        dropped.append(target)
        return " "  # an image's description is as unseen as it is in HTML

    def resolve(link: re.Match[str]) -> str:
        target = targets.get(_key(link["name"] or link["label"]))
        return link[0] if target is None else words(link, target)

    if "]:" in text:
        text = _DEFINITION.sub(define, text)
    before = text
    for _ in range(2):  # a link's label may be an image
        if "](" in text:
            text = INLINE_LINK.sub(lambda link: words(link, link["target"] or ""), text)
        if targets:
            text = _REFERENCE_LINK.sub(resolve, text)
    if text == before:
        dropped.extend(targets.values())
    return text


def _key(name: str) -> bytes:
    """Bytes change case in ASCII only, and so alike in every Python."""
    return b" ".join(name.encode("utf-8", "surrogatepass").lower().split())


def _has_numbered_list(text: str) -> bool:
    """Whether lines are numbered from 1. A wrapped line may open with a number by chance."""
    if not _FIRST_ITEM.search(text):
        return False
    numbers = [number for _, number in _ITEM_NUMBER.findall(text)]
    return numbers[:2] in (["1", "1"], ["1", "2"])
