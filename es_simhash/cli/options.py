"""Options that several commands share. Each group reaches a command as one dictionary."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from es_simhash.core.jsontext import Json, loads
from es_simhash.errors import UsageError
from es_simhash.files import FORMATS

if TYPE_CHECKING:
    from es_simhash import Connection, Index

F = TypeVar("F", bound=Callable[..., Any])
Options = dict[str, Any]
_Spec = tuple[tuple[str, ...], Options]


def _option(*names: str, **attributes: Any) -> _Spec:
    return names, attributes


def _group(parameter: str, *specs: _Spec, hidden: bool = False) -> Callable[[F], F]:
    """The command's `parameter` gets those of the options that were given."""

    def collect(context: click.Context, option: click.Parameter, value: Any) -> None:
        group = context.params.setdefault(parameter, {})
        if value not in (None, ()):
            group[option.name] = value

    def decorate(command: F) -> F:
        for names, attributes in reversed(specs):
            option = click.option(
                *names, expose_value=False, callback=collect, hidden=hidden, **attributes
            )
            command = option(command)
        return command

    return decorate


def _index(is_required: bool) -> _Spec:
    return _option(
        "--index",
        metavar="NAME",
        required=is_required,
        help="Index, alias, data stream, pattern or list; or a SQLite file ending in .db.",
    )


_SERVER = (
    _option("--url", "server", metavar="URL", help="The server.  [env: ES_SIMHASH_URL]"),
    _option("--cloud-id", metavar="ID", help="In place of --url.  [env: ES_SIMHASH_CLOUD_ID]"),
    _option("--api-key", metavar="KEY", help="[env: ES_SIMHASH_API_KEY]"),
    _option("--user", metavar="NAME", help="[env: ES_SIMHASH_USER]"),
    _option("--password", metavar="SECRET", help="[env: ES_SIMHASH_PASSWORD]"),
    _option("--ca-certs", metavar="FILE", help="CA certificate.  [env: ES_SIMHASH_CA_CERTS]"),
    _option("--insecure", is_flag=True, help="Do not verify the server's certificate."),
    _option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        metavar="SECONDS",
        help="How long to wait for a reply.  [default: 120]",
    ),
    _option(
        "--retry-for",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="How long to retry a busy or restarting server.  [default: 90]",
    ),
    _option("--target", metavar="FIELD", help="Field for our marks.  [default: simhash]"),
)
_RECIPE = _option(
    "--recipe", metavar="NAME", help="shingles, prose, words or classic.  [default: shingles]"
)
_FIELDS = _option(
    "--field",
    "fields",
    metavar="FIELD",
    multiple=True,
    help="Field with the text; repeat for several. Takes dotted paths.  [default: text]",
)
_MATCH = _option(
    "--match",
    metavar="RULE",
    help="story reads the texts; similar, or any threshold, measures them.  [default: story]",
)
_RULE = (
    _option(
        "--weights",
        metavar="FILE",
        help="The story rule's weights, as `tune --save-weights` writes them.",
    ),
    _option(
        "--max-distance",
        type=int,
        metavar="BITS",
        help="Match within this many bits (0 to 11). On its own, pure SimHash.",
    ),
    _option(
        "--min-similarity",
        type=float,
        metavar="SHARE",
        help="Match from this similarity (0 to 1).  [default for --match similar: 0.7]",
    ),
    _option(
        "--same-figures/--any-figures",
        default=None,
        help="Keep apart texts whose numbers differ.  [default: any figures]",
    ),
)
_DATE_ORDER = _option(
    "--date-order", metavar="dmy|mdy", help="How to read a date such as 01/02/2026."
)
_LIMITS = (
    _option("--scope", metavar="FIELD", help="Compare only documents that agree in this field."),
    _option("--within", metavar="DURATION", help="Compare only documents this close, as in 72h."),
    _option("--time-field", metavar="FIELD", help="Field with the time, for --within."),
    _DATE_ORDER,
    _option(
        "--fingerprint-field",
        metavar="FIELD",
        help="Field with a ready fingerprint (hex or integer), in place of a text.",
    ),
)

place_options = _group("place", _index(is_required=True), *_SERVER)
optional_place_options = _group("place", _index(is_required=False), *_SERVER)
server_options = _group("place", *_SERVER)
settings_options = _group("settings", _FIELDS, _RECIPE, _MATCH, *_RULE, *_LIMITS)
_PREFER = _option(
    "--prefer",
    metavar="FIELD[:desc]",
    help="A later copy that comes first by this field becomes the keeper; or `longest`.",
)
prefer_option = _group("settings", _PREFER)
stored_settings_options = _group(
    "settings", _FIELDS, _RECIPE, _MATCH, *_RULE, *_LIMITS, _PREFER, hidden=True
)
"""For commands that read the settings from the index. What is given has to agree with those."""
text_options = _group("settings", _FIELDS, _RECIPE, _MATCH)
recipe_option = _group("settings", _RECIPE, _MATCH)
rule_options = _group("rule", *_RULE)
provenance_options = _group(
    "provenance",
    _option("--source-field", metavar="FIELD", help="Field with the site or publisher."),
    _option("--time-field", metavar="FIELD", help="Field with the time.  [default: the index's]"),
    _DATE_ORDER,
)
reading_options = _group(
    "reading",
    _option("--format", type=click.Choice(FORMATS), help="Detected unless given."),
    _option("--encoding", metavar="NAME", help="Such as gb18030 or big5. Detected unless given."),
    _option("--delimiter", metavar="CHAR", help="Between a table's cells. Detected unless given."),
    _option("--no-header", is_flag=True, help="A table's columns are column_1, column_2, ..."),
    _option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
)
_WORKERS: Options = {
    "type": int,
    "metavar": "N",
    "help": "Processes that fingerprint; 0 for one a core.  [default: 1; more for a large dedup]",
}
_BATCH_SIZE = _option(
    "--batch-size",
    type=int,
    metavar="N",
    help="Documents a batch, at most; 2000 is the cap.  [default: 1000]",
)
batching_options = _group("batching", _BATCH_SIZE, _option("--workers", **_WORKERS))
batch_size_option = _group("batching", _BATCH_SIZE)
spreading_options = _group(
    "spreading",
    _option(
        "--workers",
        **_WORKERS | {"help": "Spread the job over N processes; 0 for one a core.  [default: 1]"},
    ),
    _option("--dask", metavar="ADDRESS", help="Spread it over the cluster of this Dask scheduler."),
)
workers_option = click.option("--workers", default=1, **_WORKERS)
id_field_option = click.option(
    "--id-field", metavar="FIELD", default="id", show_default=True, help="Field with the id."
)
exclusive_option = click.option(
    "--exclusive", is_flag=True, help="Take turns with other writers, for one keeper a story."
)
show_option = click.option(
    "--show", metavar="FIELD", multiple=True, help="Show this field of each document; repeatable."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def parse_query(text: str) -> Json:
    """A query in JSON, or in Lucene's syntax as Kibana's search bar takes it."""
    if not text.lstrip().startswith("{"):
        return {"query_string": {"query": text}}
    try:
        query: Json = loads(text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(
            f"not valid JSON ({error}); put it in single quotes, with double quotes inside"
        ) from None
    return query["query"] if list(query) == ["query"] else query


def typed_text(text: str) -> str:
    """Python hands over bytes that it could not decode as halves of surrogate pairs."""
    if re.search("[\ud800-\udfff]", text):
        raise UsageError(
            "the text is not in the terminal's encoding; set LANG to match, or read it from a file"
        )
    return text


query_option = click.option(
    "--query",
    type=parse_query,
    metavar="QUERY",
    help="Only documents that match this (JSON or Lucene syntax).",
)


def open_index(place: Options, settings: Options) -> "Index":
    """The index that the options name. It is closed when the command ends."""
    from es_simhash import Index

    name, context = place["index"], click.get_current_context()
    if "target" in place:
        settings = settings | {"target": place["target"]}
    if name.endswith(".db"):
        return context.with_resource(Index.embedded(name, **settings))
    return Index(open_connection(place), name, **settings)


def open_connection(place: Options) -> "Connection":
    from es_simhash import connect

    server = {key: place[key] for key in ("server", "cloud_id", "retry_for") if key in place}
    connection = connect(**server, **access(place))
    click.get_current_context().call_on_close(connection.close)
    return connection


def access(place: Options) -> Options:
    """The options for getting in, as `connect` takes them."""
    from es_simhash.stores.server.connection import environment

    given: Options = {key: place[key] for key in ("api_key", "ca_certs", "timeout") if key in place}
    if "user" in place or "password" in place:
        user, password = (place.get(key, environment(key.upper())) for key in ("user", "password"))
        if not user or password is None:
            raise UsageError("--user and --password go together; give both, or use --api-key")
        given["basic_auth"] = (user, password)
    return given | {"verify_certs": not place.get("insecure")}
