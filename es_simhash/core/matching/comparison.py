"""How two texts differ: in numbers, and word by word."""

from dataclasses import dataclass

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.fingerprint import Fingerprint
from es_simhash.core.fingerprinting.recipes import DEFAULT_RECIPE, fingerprint
from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.matching.rule import evidence
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.core.story.differences import Passage, passages
from es_simhash.core.story.model import Weights, model_of
from es_simhash.core.story.reasons import Explanation, explain_pairs
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.prose import only_prose
from es_simhash.core.verdicts import Relation
from es_simhash.errors import InputError


@dataclass(frozen=True, slots=True)
class Comparison:
    fingerprint_a: Fingerprint
    fingerprint_b: Fingerprint
    distance: int
    similarity: float
    figures_differ: bool
    duplicate: bool
    passages: tuple[Passage, ...]
    """The visible text of both, from start to end."""
    relation: Relation | None = None
    """Under the story rule, what B is to A if it is a duplicate."""
    reasons: tuple[str, ...] = ()
    """Under the story rule, why it is one or is not, in plain words."""

    @property
    def differences(self) -> tuple[Passage, ...]:
        return tuple(passage for passage in self.passages if not passage.same)


def compare(
    text_a: str,
    text_b: str,
    recipe: str = DEFAULT_RECIPE,
    *,
    max_distance: int | None = None,
    min_similarity: float | None = None,
    same_figures: bool = False,
    match: str | None = None,
    weights: Weights | None = None,
) -> Comparison:
    """Distance, similarity and the passages that differ. Both texts need a letter or digit.

    The keywords decide whether B counts as a duplicate of A.
    """
    chosen = chosen_settings(
        recipe=recipe,
        max_distance=max_distance,
        min_similarity=min_similarity,
        same_figures=same_figures,
        match=match,
        weights=weights,
    )
    settings = resolve(chosen)
    texts, story = (text_a, text_b), None
    if settings.rule.reads_texts:
        (story,) = explain_pairs([texts], model_of(settings.weights))
    return comparison(texts, text_signatures(texts, recipe), settings, story)


def comparison(
    texts: tuple[str, str], signatures: Array, settings: Settings, story: Explanation | None
) -> Comparison:
    _require_text(*signatures["has_fingerprint"])
    ((bits, similarity, figures_differ),) = evidence(signatures[:1], signatures[1:])
    a, b = map(Fingerprint, signatures["fingerprint"].tolist())
    (duplicate,) = settings.rule.holds(signatures[:1], signatures[1:])
    duplicate = duplicate and (story is None or story.is_same_story)
    return Comparison(
        a,
        b,
        bits,
        similarity or 0.0,
        bool(figures_differ),
        bool(duplicate),
        passages(*(as_read(text, settings) for text in texts)),
        story.relation if story and duplicate else None,
        story.reasons if story else (),
    )


def distance(text_a: str, text_b: str, recipe: str = DEFAULT_RECIPE) -> int:
    """In how many of 64 bits the fingerprints differ. Both texts need a letter or digit."""
    a, b = fingerprint(text_a, recipe), fingerprint(text_b, recipe)
    _require_text(a is not None, b is not None)
    return (int(a or 0) ^ int(b or 0)).bit_count()


def simhash_similarity(text_a: str, text_b: str) -> float:
    """The score that circulates with the `simhash` package, for thresholds already tuned to it.

    It is `1 - distance / max(len(bin(a.value)), len(bin(b.value)))` on `classic` fingerprints. As
    `bin` adds "0b", the divisor is up to 66, not 64. Unrelated texts score about 0.5, not 0. A text
    with no letter or digit scores 0.0. For new work, `compare(a, b).similarity` is easier to read.
    """
    a, b = fingerprint(text_a, "classic"), fingerprint(text_b, "classic")
    if a is None or b is None:
        return 0.0
    return 1 - a.distance(b) / max(len(bin(a.value)), len(bin(b.value)))


def as_read(text: str, settings: Settings) -> str:
    """What the rule compares, to show to people."""
    return only_prose(text) if settings.reads_prose else visible_text(text)


def _require_text(a_has_text: bool, b_has_text: bool) -> None:
    if not (a_has_text and b_has_text):
        raise InputError(
            f"the {'second' if a_has_text else 'first'} text has no letter or digit, so it has no "
            "fingerprint and is nobody's duplicate; give two texts with words in them"
        )
