"""The text that a reader sees in HTML. Plain text that merely holds `<` is left alone.

This scans for tags and builds no tree, for two reasons. An HTML5 parser takes quadratic time on
unclosed tags, and its output shifts between releases, which would change stored fingerprints.
"""

import html
import re

INLINE = "a|abbr|b|big|cite|code|del|em|font|i|ins|mark|s|small|span|strong|sub|sup|tt|u|wbr"
BLOCK = (
    "article|aside|blockquote|body|button|caption|center|dd|div|dl|dt|figcaption|figure|footer|form"
    "|h[1-6]|head|header|html|iframe|label|li|main|nav|noscript|ol|option|p|pre|script|section"
    "|select|style|svg|table|tbody|td|textarea|th|thead|title|tr|ul|video"
)
EMPTY = "br|embed|hr|img|input|link|meta|source"
_FLAGS = re.ASCII | re.IGNORECASE

# Tickers (<XON>), addresses (<a@b.org>) and comparisons (a<b and c>d) have none of these shapes.
SIGN_OF_HTML = re.compile(
    rf"<(?:/(?:{INLINE}|{BLOCK})\s*>"
    rf"|(?:{INLINE}|{BLOCK}|{EMPTY})\s+(?:[\w-]+\s+){{0,3}}[\w:-]+\s*=[^<>]*>"
    r"|(?-i:br|hr|p|li|div)\s*>|(?:br|hr)\s*/>|html>|body>|!doctype\s+html)",
    _FLAGS,
)
_HIDDEN_OPENS = re.compile(r"<!--|<(script|style)(?=[\s>])[^<>]*(?<!/)>", _FLAGS)
_HIDDEN_CLOSES = {
    "": re.compile("-->"),
    **{name: re.compile(rf"</{name}\s*>", _FLAGS) for name in ("script", "style")},
}
TAG = re.compile(
    r"<(?:(?:!doctype|\?xml)[^<>]*>"
    rf"|/?(?:(?P<inline>{INLINE})|[a-z][\w:-]*)(?=[\s/>])"
    r"""(?:(?:[^<>"']*(?:"[^"<]*"|'[^'<]*')){1,64}[^<>"']*|[^<>]*)>)""",
    _FLAGS,
)
_OVERLONG_REFERENCE = re.compile(r"&#[0-9]{200,};?")


def visible_text(text: str, gap: str = " ") -> str:
    """The text without tags, comments, scripts and styles, its character references decoded.

    `gap` takes the place of each tag that parts words.
    """
    if "<" in text and SIGN_OF_HTML.search(text):
        text = TAG.sub(lambda tag: "" if tag["inline"] else gap, without_hidden(text))
    return unescaped(text)


def unescaped(text: str) -> str:
    if "&" in text:
        # Crawled pages hold this one by the hundred, and `unescape` is slow without its semicolon.
        text = text.replace("&nbsp;", " ").replace("&nbsp", " ")
        if "&#" in text:  # `int` refuses thousands of digits
            text = _OVERLONG_REFERENCE.sub(" ", text)
        text = html.unescape(text)
    return text


def without_hidden(text: str) -> str:
    """Drop comments, scripts and styles. One that never closes is more likely talk about HTML."""
    kept, done, position = [], 0, 0
    closers = dict(_HIDDEN_CLOSES)
    while opening := _HIDDEN_OPENS.search(text, position):
        kind, position = (opening[1] or "").lower(), opening.end()
        if kind in closers and (closing := closers[kind].search(text, position)):
            kept.append(text[done : opening.start()])
            done = position = closing.end()
        else:
            closers.pop(kind, None)  # looking again for each opening would take quadratic time
    return " ".join([*kept, text[done:]])
