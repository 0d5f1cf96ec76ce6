"""The console and the report: one HTML page each, with its scripts and its data inside.

The scripts are joined in the order given here, and share one scope. They get what they show from
`source`, which is `console/pages.js` or `report/snapshot.js`, and set users' text only as text.
"""

import hashlib
from base64 import b64encode
from importlib import resources

from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.text.characters import han_variants
from es_simhash.inspection.findings import ReportData
from es_simhash.inspection.page.views import overview_json, pair_json, rule_json

_SHARED = "dom words differences pair keys queue story search overview"
_OWN = {
    "console": "api fields decisions editing learning correcting provenance problems pages",
    "report": "folding snapshot",
}


def console_page(data: Json) -> str:
    return _page("console", dumps(data).decode(), "connect-src 'self'")


def report_page(report: ReportData) -> str:
    pairs = [pair_json(pair) for pair in (*report.weakest_pairs, *report.other_pairs)]
    data = {"overview": overview_json(report), "rule": rule_json(report.settings), "pairs": pairs}
    # A search has to fold only those characters whose Simplified form the page may hold.
    used = set(dumps(data).decode())
    variants = {one: others for one, others in han_variants().items() if used & {one, *others}}
    return _page("report", dumps(data | {"variants": variants}).decode(), "connect-src 'none'")


def _page(kind: str, data: str, connections: str) -> str:
    scripts = [*_SHARED.split(), *(f"{kind}/{name}" for name in _OWN[kind].split()), "app"]
    script, style = "\n".join(_asset(f"{name}.js") for name in scripts), _asset("page.css")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"{connections}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    chinese = _asset("chinese.json")
    return _asset("page.html").format(
        policy=policy, style=style, script=script, data=_inert(data), chinese=_inert(chinese)
    )


def _inert(json_text: str) -> str:
    """With no `<`, nothing in it can end the element that holds it."""
    return json_text.replace("<", "\\u003c")


def _asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
