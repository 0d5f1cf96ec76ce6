"""Made-up pairs for fit_story_model.py, of kinds that the labelled pairs have few of.

Each is cut and pasted from a corpus's own articles, so its label follows from how it was made.
"""

import random
import re
from collections.abc import Iterator

SAME_STORY = {
    "cut": True,
    "headline": True,
    "post": True,
    "bylines": True,
    "correction": True,
    "update": True,
    "digest": False,
    "footer": False,
    "figures": False,
    "names": False,
}
_NAME = re.compile(r"\b[A-Z][a-z]{3,}")
_INNER_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]{3,}")


class Examples:
    def __init__(self, texts: list[str], is_chinese: bool, seed: str) -> None:
        self._random = random.Random(seed)
        self._is_chinese = is_chinese
        self._join = "".join if is_chinese else " ".join
        pattern = r"[^。！？]+[。！？]" if is_chinese else r"\S.*?[a-z]{3}[.!?](?= [A-Z]|$)"
        sample = (" ".join(text.replace("&nbsp", "").split()) for text in texts[::5])
        articles = (re.findall(pattern, text) for text in sample)
        longest = 200 if is_chinese else 500
        self._articles = [a for a in articles if len(a) >= 6 and max(map(len, a)) < longest]

    def pairs(self, count: int) -> Iterator[tuple[str, str, str]]:
        """So many of each kind: the kind and two texts."""
        for kind in SAME_STORY:
            for _ in range(0 if kind == "names" and self._is_chinese else count):
                a, b = self._random.sample(getattr(self, f"_{kind}")(), 2)
                yield kind, a, b

    def _cut(self) -> list[str]:
        """At the end of a paragraph, of a sentence, or of a word."""
        article = self._random.choice(self._articles)[: self._random.choice([4, 6, 10, 100])]
        kept = max(2, int(len(article) * self._random.uniform(0.2, 0.7)))
        start, rest = self._join(article[:kept]), self._join(article[kept:])
        summary = self._join([*self._words(start)[:-4], "…"])
        return self._random.choice(
            [
                [start, f"{start}\n\n{rest}"],
                [start, f"{start}\n{rest}"],
                [start, self._join(article)],
                [summary, self._join(article)],
            ]
        )

    def _headline(self) -> list[str]:
        length = self._random.randint(*(12, 30) if self._is_chinese else (6, 14))
        return self._lightly_edited(self._words(self._sentences(6, 6))[:length])

    def _post(self) -> list[str]:
        return self._lightly_edited(self._words(self._sentences(1, 2)))

    def _bylines(self) -> list[str]:
        """One article on two sites, each with lines of its own before and after."""
        article = self._sentences(3, 12)
        return [f"{self._furniture()}\n\n{article}\n\n{self._furniture()}" for _ in "ab"]

    def _update(self) -> list[str]:
        """One figure is new, and so are a few sentences at the end."""
        while True:
            article, kept = self._random.choice(self._articles), self._random.randint(2, 3)
            start = self._join(article[:kept])
            if re.search(r"\d", article[0]):
                added = article[kept : kept + self._random.randint(1, 2)]
                return [start, self._join([self._with_one_new_figure(start), *added])]

    def _correction(self) -> list[str]:
        while not re.search(r"\d", text := self._sentences(4, 14)):
            pass
        return [text, self._with_one_new_figure(text)]

    def _with_one_new_figure(self, text: str) -> str:
        wrong = self._random.choice(list(re.finditer(r"\d+", text)))
        right = int(wrong[0]) + self._random.randint(1, 9) * 10 ** self._random.randrange(
            len(wrong[0])
        )
        return f"{text[: wrong.start()]}{right}{text[wrong.end() :]}"

    def _digest(self) -> list[str]:
        items = [self._sentences(2, 10) for _ in range(self._random.randint(3, 6))]
        return [self._random.choice(items), "\n\n".join(items)]

    def _footer(self) -> list[str]:
        header = self._random.choice(["", "", self._line(), self._sentences(1, 1)])
        footer = self._sentences(4, 20)
        return [f"{header}\n\n{self._sentences(1, 4)}\n\n{footer}" for _ in "ab"]

    def _figures(self) -> list[str]:
        while len(re.findall(r"\d+", text := self._sentences(1, 4))) < 3:
            pass
        other = re.sub(r"\d+", lambda n: str(self._random.randint(1, 2 * int(n[0]) + 9)), text)
        return [text, other]

    def _names(self) -> list[str]:
        while True:
            text, elsewhere = self._sentences(1, 3), self._sentences(6, 20)
            names = list(dict.fromkeys(_NAME.findall(text)))[:3]
            others = sorted(set(_INNER_NAME.findall(elsewhere)) - set(_NAME.findall(text)))
            if len(names) >= 2 and len(others) >= 3:
                swaps = dict(zip(names, self._random.sample(others, 3), strict=False))
                return [text, _NAME.sub(lambda name, to=swaps: to.get(name[0], name[0]), text)]

    def _lightly_edited(self, words: list[str]) -> list[str]:
        edited, choice = list(words), self._random.choice
        for _ in range(1 + len(words) // 40):
            at = self._random.randrange(len(edited))
            word, edit = edited[at], choice(["insert", "label", "drop", "misspell", "replace"])
            if edit == "label" or not word.isalpha():
                edited.insert(choice([0, len(edited)]), self._word().title() + self._word())
            elif edit == "insert":
                edited.insert(at, self._word())
            elif edit == "drop":
                edited[at] = ""
            elif self._is_chinese or (edit == "replace" and word.islower() and len(words) > 6):
                edited[at] = self._word()
            else:
                letter = self._random.randrange(len(word))
                edited[at] = word[:letter] + choice("aeinrst") + word[letter + 1 :]
        return [self._join(words), self._join(edited)]

    def _sentences(self, least: int, most: int) -> str:
        return self._join(self._random.choice(self._articles)[: self._random.randint(least, most)])

    def _words(self, text: str) -> list[str]:
        return list(text) if self._is_chinese else text.split()

    def _word(self) -> str:
        words = self._words(self._sentences(6, 6).lower())
        return self._random.choice([word for word in words if word.isalpha()])

    def _furniture(self) -> str:
        """A line or two, and perhaps a short sentence."""
        lines = [self._line() for _ in range(self._random.randint(1, 2))]
        words = self._words(self._sentences(1, 1))[: self._random.randint(8, 18)]
        sentence = self._join(words).rstrip(".。") + ("。" if self._is_chinese else ".")
        return "\n\n".join([*lines, sentence] if self._random.random() < 0.5 else lines)

    def _line(self) -> str:
        return self._join([self._word().title() for _ in range(self._random.randint(3, 9))])
