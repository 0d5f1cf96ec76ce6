"""Fits the story rule's model, and scores the whole rule on pairs that it was not fitted on.

    uv run python scripts/fit_story_model.py CORPORA [--write] [--score [--draws N]]

CORPORA is a folder with the files named below, as NAME.jsonl.gz. Two texts are one story if
NAME.pairs.tsv says `same` or, without that file, if they have one `cluster`. New weights change
verdicts, so they need a new stored format, and new vectors in tests/story.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from story_examples import SAME_STORY, Examples

from es_simhash import Override, tune
from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.signatures import text_signatures
from es_simhash.core.matching.memory import MemoryIndex
from es_simhash.core.story import fitting, model
from es_simhash.core.story.fitting import measured
from es_simhash.core.story.holders import MOST_HOLDERS
from es_simhash.core.story.reading import read_pairs
from es_simhash.core.story.rule import StoryRule
from es_simhash.core.story.signatures import with_passages

# Each test, and which way each of its measures may count.
TESTS = {
    "overlap": "+shared +shared_passages +respelt +brevity -growth -new_first_words "
    "-share_of_longer +lines -quotes -common +pieces -unspaced",
    "message": "+cut -own_words -own_of_shorter +share_of_longer +shared_passages +shared_sentences"
    " +shared_figures +best_echo +edges +reworded +intact",
    "figures": "-figure_conflicts -early_conflicts -lone_figures +exact_figures +added "
    "+shared_passages -prose +runs_on +whole_sentences -common",
    "form": "+cut +intact -moved_figures -far_conflicts +long_figures +prose +whole_sentences "
    "-labels -preamble -own_endings -known_of_longer +respelt +scatter -repeats -common +pieces",
    "fields": "-answers -replaced_part +respelt +edges +best_echo +scatter -shared_names +reworded",
    "passage": "-replaced -own_words -far_conflicts -known_of_longer -added +same_title "
    "+quotes +edges",
    "subject": "-own_subject -other_subject -stressed -title_slot -other_title -frame -labels "
    "+same_title +known_title +edges +quotes +scatter +exact_figures",
    "names": "-name_conflicts -new_names -new_lead -own_subject -known_of_longer -prose "
    "+unspaced +own_endings +whole_sentences +echo_of_names",
    "furniture": "+shared_sentences -own_openings -recurring_words +same_title +known_title "
    "+quotes -common",
    "own_text": "-own_sentences -new_lead +echo +echo_of_shorter +own_endings +echo_of_names",
    "reply": "+cut -reply -cited_by_one",
    "digest": "-preamble +runs_on +brevity +echo +own_endings +unspaced +share_of_longer "
    "+known_title +edges +breaks_off +abridged",
}
PHRASE = {"phrase": {model.BIAS: 9.0, "other_phrase": -16.0}}
"""Set and not fitted: a log line or a headline with another word is another, unless a user's own
decisions say otherwise."""
NEWS = ("zh_sogou_news", "en_reuters21578", "en_us_news")
OTHER_KINDS = ("zh_weibo", "en_npm_docs", "zh_laws", "nl_job_ads", "en_mail")
SCORED = (*NEWS, "en_overproof", "zh_pages", *OTHER_KINDS)
# What a pair of each corpus counts for. Those without `different` pairs would swamp the rest.
WEIGHTS = {
    **dict.fromkeys([*NEWS, *OTHER_KINDS, "en_sms"], 1.0),
    "zh_sogou_news": 1.6,
    "en_us_news": 2.5,
    "nl_job_ads": 1.5,
    "zh_recipe_revisions": 0.5,
    "en_overproof": 0.5,
    "zh_pages": 1.0,
    "en_bib_citations": 0.1,
    "zht_tang_poem_editions": 0.3,
}
REWRITTEN = 1.5
"""The copies in the US news are edited the most, and no other corpus has their like."""
MOST_CLUSTERS = 210
MADE_UP, MADE_UP_WEIGHT = 100, 0.2
UNWITNESSED_WEIGHT = 0.12
"""Each pair of news counts again with nothing known to be common, as `compare` sees it."""
PENALTY = 0.4
START, START_BIAS = 0.2, 5
FOLDS, DECISIONS = 5, 60
CLOSE_CALLS = Path(__file__).with_name("story_pairs")
"""More pairs of ids, model-labelled from the differences of their texts."""


class Pair(NamedTuple):
    earlier: int
    later: int
    is_same: bool


class Corpus:
    def __init__(self, folder: Path, name: str) -> None:
        with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            records = list(map(json.loads, lines))
        self.name = name
        self.ids, self.texts = ([record[field] for record in records] for field in ("id", "text"))
        self.signatures = with_passages(text_signatures(self.texts, "shingles"), self.texts)
        self.clusters = [record.get("cluster") for record in records]
        labels = folder / f"{name}.pairs.tsv"
        self.pairs = list(self._labelled(labels) if labels.exists() else self._clustered())
        self.scored = len(self.pairs)
        """The pairs after so many are close calls, picked to be fitted on and never scored."""
        if (more := CLOSE_CALLS / f"{name}.tsv").exists():
            self.pairs += self._labelled(more)

    def _labelled(self, path: Path) -> Iterator[Pair]:
        rows = {id: row for row, id in enumerate(self.ids)}
        for a, b, label, *_ in (line.split("\t") for line in path.read_text("utf-8").splitlines()):
            if label in ("same", "different"):
                yield Pair(rows[a], rows[b], label == "same")

    def _clustered(self) -> list[Pair]:
        if not any(self.clusters):
            return []
        firsts: dict[str, int] = {}
        pairs = [Pair(firsts.setdefault(c, row), row, True) for row, c in enumerate(self.clusters)]
        pairs = [pair for pair in pairs if self.texts[pair.earlier] != self.texts[pair.later]]
        return pairs[:: -(-len(pairs) // MOST_CLUSTERS)]

    def commonness(self) -> list[float]:
        """For each pair, with keepers chosen by their keys alone, so that no model has a say."""
        texts = [(self.texts[a], self.texts[b]) for a, b, _ in self.pairs]
        laters = self.signatures[[pair.later for pair in self.pairs]]
        readings = read_pairs(texts, model.Model({"any": {"brevity": 0}}), laters)
        wanted = defaultdict(list)
        for number, pair in enumerate(self.pairs):
            wanted[pair.later].append(number)
        holders: defaultdict[int, list[int]] = defaultdict(list)
        keepers, found = [], [0.0] * len(self.pairs)
        for row, keys in enumerate(self.signatures["passages"].tolist()):
            for number in wanted.get(row, ()):
                keeper = keepers[self.pairs[number].earlier]
                postings = (holders[keys[bin]] for bin in readings[number].shared_bins)
                found[number] = readings[number].commonness(
                    [len(rows) - (keeper in rows) for rows in postings]
                )
            keys = [key for key in keys if key]
            closest = Counter(other for key in keys for other in holders[key]).most_common(1)
            keepers.append(closest[0][0] if closest and closest[0][1] >= 0.7 * len(keys) else row)
            for key in keys if keepers[row] == row else ():
                if len(holders[key]) < MOST_HOLDERS:
                    holders[key].append(row)
        return found

    def keepers(self, fitted: model.Model) -> list[int]:
        """Each text's keeper under the whole rule, as `dedup` gives it."""
        index, keepers = MemoryIndex(StoryRule(fitted)), []
        for start in range(0, len(self.ids), 1000):
            some = slice(start, start + 1000)
            links = index.judge(self.ids[some], self.signatures[some], self.texts[some])
            keepers += [k.keeper.identity if k else row for row, k in enumerate(links, start)]
        return keepers


@dataclass
class Table:
    """A row for each pair to fit on."""

    measures: dict[str, Array]
    is_same: Array
    weights: Array
    corpora: Array
    folds: Array
    kinds: Array


def table_of(corpora: list[Corpus]) -> Table:
    parts, rows = [], []
    for corpus in corpora:
        name, pairs = corpus.name, corpus.pairs
        measures = measured([(corpus.texts[a], corpus.texts[b]) for a, b, _ in pairs])
        parts.append(measures | {model.COMMON: np.array(corpus.commonness())})
        for n, pair in enumerate(pairs):
            kind = name if n < corpus.scored else f"{name}, close calls"
            weight = WEIGHTS[name] * (REWRITTEN if pair.is_same and name == "en_us_news" else 1)
            rows.append((pair.is_same, weight, name, n % FOLDS, kind))
        if name in (*NEWS, *OTHER_KINDS):
            parts.append(measures | {model.COMMON: np.zeros(len(pairs))})
            weight, kind = UNWITNESSED_WEIGHT, f"{name}, unwitnessed"
            rows += [(p.is_same, weight, name, n % FOLDS, kind) for n, p in enumerate(pairs)]
        if name in NEWS:
            made = list(Examples(corpus.texts, name.startswith("zh"), name).pairs(MADE_UP))
            parts.append(measured([m[1:] for m in made]) | {model.COMMON: np.zeros(len(made))})
            rows += [
                (
                    SAME_STORY[m[0]],
                    MADE_UP_WEIGHT * (1 + (m[0] in ("cut", "update", "digest"))),
                    name,
                    n % FOLDS,
                    m[0],
                )
                for n, m in enumerate(made)
            ]
    measures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Table(measures, *map(np.array, zip(*rows, strict=True)))


def fit(table: Table, chosen: Array) -> model.Model:
    """From small weights of the right signs, on the chosen rows."""
    scales, start = scales_of(table), {}
    for test, terms in TESTS.items():
        weights = {t[1:]: float(f"{t[0]}{START}") / scales[t[1:]][1] for t in terms.split()}
        bias = START_BIAS - sum(weight * scales[name][0] for name, weight in weights.items())
        start[test] = {model.BIAS: bias, **weights}
    measures = {name: values[chosen] for name, values in table.measures.items()}
    labels = table.is_same[chosen], table.weights[chosen]
    return model.Model(
        {**fitting.fit(model.Model(start), scales, measures, *labels, PENALTY).tests, **PHRASE}
    )


def scales_of(table: Table) -> dict[str, tuple[float, float]]:
    return {k: (round(v.mean(), 3), round(v.std(), 3)) for k, v in sorted(table.measures.items())}


def scales_text(table: Table, fitted: model.Model) -> str:
    used = {name for weights in fitted.tests.values() for name in weights}
    lines = (f'  "{k}": {json.dumps(v)}' for k, v in scales_of(table).items() if k in used)
    return "{\n" + ",\n".join(lines) + "\n}\n"


def merged(corpus: Corpus, fitted: model.Model) -> Array:
    keepers = corpus.keepers(fitted)
    return np.array([keepers[a] == keepers[b] for a, b, _ in corpus.pairs])


def counts(corpus: Corpus, is_merged: Array, chosen: Array | slice) -> Array:
    """Of some scored pairs, how many are rightly merged, missed and wrongly merged."""
    is_same = np.array([pair.is_same for pair in corpus.pairs[: corpus.scored]])[chosen]
    is_merged = is_merged[: corpus.scored][chosen]
    return np.sum([is_same & is_merged, is_same & ~is_merged, ~is_same & is_merged], axis=1)


def score(right: float, missed: float, wrong: float) -> str:
    return f"{2 * right / (2 * right + missed + wrong):.3f} ({missed:.3g} / {wrong:.3g})"


def taught(corpus: Corpus, start: model.Model, seed: int) -> Array:
    """The counts of the other pairs, once `tune` has learnt from a random few."""
    order = np.random.default_rng(seed).permutation(corpus.scored)
    decisions = [
        Override("merge" if is_same else "separate", (corpus.ids[a], corpus.ids[b]))
        for a, b, is_same in (corpus.pairs[n] for n in order[:DECISIONS])
    ]
    records = [{"id": id, "text": text} for id, text in zip(corpus.ids, corpus.texts, strict=True)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "weights.json")
        tune(records, sample=1, overrides=decisions, weights=start.tests, save_weights=path)
        learnt = model.Model(model.checked_weights(path))
    return counts(corpus, merged(corpus, learnt), order[DECISIONS:])


def print_scores(corpora: list[Corpus], table: Table, fitted: model.Model, draws: int) -> None:
    folds = [fit(table, table.folds != fold) for fold in range(FOLDS)]
    print("F1 (missed / wrongly merged)\n")
    print("| Corpus | Fitted | Cross-validated | Left out | Left out, then taught |")
    print("|---|---|---|---|---|")
    for corpus in (corpus for corpus in corpora if corpus.name in SCORED):
        numbers, unseen = np.arange(len(corpus.pairs)), fit(table, table.corpora != corpus.name)
        crossed = np.array([merged(corpus, one) for one in folds])[numbers % FOLDS, numbers]
        verdicts = merged(corpus, fitted), crossed, merged(corpus, unseen)
        scores = [score(*counts(corpus, one, slice(None))) for one in verdicts]
        if draws and corpus.name in (*NEWS, *OTHER_KINDS):
            scores.append(score(*np.mean([taught(corpus, unseen, n) for n in range(draws)], 0)))
        print(f"| {corpus.name} | {' | '.join(scores)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the model in the package")
    parser.add_argument("--score", action="store_true", help="takes a few minutes")
    parser.add_argument(
        "--draws", type=int, default=0, help="of decisions for `tune` to learn from"
    )
    arguments = parser.parse_args()
    corpora = [Corpus(arguments.corpora, name) for name in WEIGHTS]
    table = table_of(corpora)
    fitted = fit(table, np.ones(len(table.weights), bool))
    text = json.dumps(fitted.tests, indent=2) + "\n"
    if arguments.write:
        model.PATH.write_text(text, "utf-8")
        fitting.SCALES.write_text(scales_text(table, fitted), "utf-8")
    print(text)
    if arguments.score:
        print_scores(corpora, table, fitted, arguments.draws)


if __name__ == "__main__":
    main()
