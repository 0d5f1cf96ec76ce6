"""Made-up pairs for fit_story_model.py, of kinds that the labelled pairs have few of.

Each is cut and pasted from a corpus's own articles, so its label follows from how it was made.
"""

import random
import re
import textwrap
from collections.abc import Iterator

SAME_STORY = {
    "cut": True,
    "headline": True,
    "post": True,
    "bylines": True,
    "correction": True,
    "update": True,
    "version": True,
    "form_twice": True,
    "reply_twice": True,
    "record_twice": True,
    "passed_on": True,
    "digest": False,
    "footer": False,
    "figures": False,
    "names": False,
    "form": False,
    "record": False,
    "advert": False,
    "sibling": False,
    "reply": False,
    "phrase": False,
    "choices": False,
    "statement": False,
    "window": True,
    "abridged": True,
}
_HEADED = ("footer", "figures", "form", "advert", "reply", "form_twice", "reply_twice", "cut")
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
                # One site or sender begins every text alike, so a first line proves little.
                header = f"{self._phrase_of(2, 6)}\n\n" * (kind in _HEADED and self._is_rare())
                yield kind, header + a, header + b

    def _is_rare(self) -> bool:
        return self._random.random() < 0.25

    def _cut(self) -> list[str]:
        """At the end of a paragraph, of a sentence, or of a word."""
        article = self._random.choice(self._articles)[: self._random.choice([4, 6, 10, 100])]
        kept = max(2, int(len(article) * self._random.uniform(0.2, 0.7)))
        start, rest = self._join(article[:kept]), self._join(article[kept:])
        summary = self._join([*self._words(start)[:-4], "…"])
        # A text that breaks off within a sentence is cut, whatever the rest is about.
        digest = self._join([start, self._sentences(4, 14)])
        return self._random.choice(
            [
                [start, f"{start}\n\n{rest}"],
                [start, f"{start}\n{rest}"],
                [start, self._join(article)],
                [summary, self._join(article)],
                [summary, digest],
            ]
        )

    def _abridged(self) -> list[str]:
        """The middle is left out. No item of a digest holds both of its ends."""
        article = self._random.choice(self._articles)[: self._random.choice([6, 10, 100])]
        first, last = (self._random.randint(1, len(article) // 3) for _ in "ab")
        return [self._join(article), self._join(article[:first] + article[-last:])]

    def _window(self) -> list[str]:
        """Two excerpts that mostly overlap, as of a transcript without punctuation."""
        words = [word for word in self._words(self._sentences(6, 12)) if word.isalnum()]
        words = words[: self._random.randint(50, 250)]
        shift = int(len(words) * self._random.uniform(0.08, 0.24))
        return [self._join(words[: len(words) - shift]), self._join(words[shift:])]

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

    def _version(self) -> list[str]:
        """A document under one title, with sentences added, dropped, edited and written anew."""
        article = self._random.choice(self._articles)
        title = self._line()
        old, new = [title], [title]
        for sentence in article:
            change = self._random.choices(["none", "old", "new", "edit"], [7, 1, 1, 2])[0]
            edited = self._lightly_edited(self._words(sentence))[1]
            old += [sentence] * (change != "new")
            new += [edited if change == "edit" else sentence] * (change != "old")
        return ["\n\n".join(old), "\n\n".join(new)]

    def _form(self) -> list[str]:
        """One form, with other answers in one field or more."""
        fields, longest = self._fields(), self._random.choice([4, 4, 8, 25])
        answers = [self._phrase_of(2, longest) for _ in fields]
        others = list(answers)
        for at in self._random.choices(range(len(fields)), k=self._random.choice([1, 1, 2, 4])):
            others[at] = self._phrase_of(2, longest)
        return ["".join(map(str.format, fields, filled)) for filled in (answers, others)]

    def _form_twice(self) -> list[str]:
        fields = self._fields()
        answers = [self._phrase_of(2, 12) for _ in fields]
        others, at = list(answers), self._random.randrange(len(fields))
        answers[at], others[at] = self._lightly_edited(self._words(self._sentences(1, 2)))
        return ["".join(map(str.format, fields, filled)) for filled in (answers, others)]

    def _record(self) -> list[str]:
        """Lines of a label and a value, with no prose, and other values in several of them."""
        labels = [self._phrase_of(1, 2) for _ in range(self._random.randint(4, 16))]
        values = [self._value() for _ in labels]
        others = list(values)
        for at in self._random.sample(range(len(labels)), 2 + len(labels) // 4):
            others[at] = self._value()
        return ["\n".join(map("{}: {}".format, labels, filled)) for filled in (values, others)]

    def _record_twice(self) -> list[str]:
        text = self._record()[0]
        at = self._random.choice([at for at, letter in enumerate(text) if letter.isalpha()])
        copies = [
            text[: int(len(text) * self._random.uniform(0.5, 0.95))],
            text[:at] + text[at + 1 :],
            f"{self._word()} {text}",
            f"{text}\n{self._phrase_of(1, 4)}",
        ]
        return [text, self._random.choice(copies)]

    def _value(self) -> str:
        return str(self._random.randrange(1000)) if self._is_rare() else self._phrase_of(1, 3)

    def _fields(self) -> list[str]:
        """Each has `{}` for its answer."""
        style = self._random.choice(["{}: {{}}\n", "### {}?\n{{}}.\n\n", "{}\n\n{{}}\n\n"])
        longest = 8 if "?" in style else 3
        labels = [self._phrase_of(1, longest) for _ in range(self._random.randint(3, 7))]
        fields = [style.format(label) for label in labels]
        before, after = (re.sub("[{}]", "", self._sentences(n, n + 2)) for n in (1, 0))
        return [f"{before}\n\n{fields[0]}", *fields[1:-1], fields[-1] + after]

    def _advert(self) -> list[str]:
        """Two offers, each with a heading and a few sentences, inside one company's text."""
        before, after, label = self._sentences(0, 5), self._sentences(2, 8), self._phrase_of(1, 2)
        gap = self._random.choice(["\n", "\n\n", " "])
        offers = [gap.join([self._phrase_of(2, 4), self._sentences(1, 3)]) for _ in "ab"]
        return [gap.join([before, f"{label}: {offer}", after]).strip() for offer in offers]

    def _sibling(self) -> list[str]:
        """Two pages of a manual: each names its subject in the title and throughout."""
        words = self._words(self._sentences(3, 12))
        for _ in range(self._random.randint(2, 3 + len(words) // 60)):
            words.insert(self._random.randrange(len(words)), "\0")
        cut, prefix = self._random.randrange(len(words)), self._phrase_of(0, 2)
        pages = []
        for _ in "ab":
            own = self._sentences(0, 1)
            page = self._join([prefix, "\0\n\n", *words[:cut], own, *words[cut:]])
            pages.append(page.replace("\0", self._subject()))
        return pages

    def _reply(self) -> list[str]:
        """A reply and the mail that it quotes, or two replies to one mail."""
        mail, footer = self._sentences(2, 8), self._random.choice(["", self._furniture()])
        first = self._random.choice([mail, mail, self._answer_to(mail)])
        return [f"{text}\n\n{footer}" for text in (first, self._answer_to(mail))]

    def _reply_twice(self) -> list[str]:
        reply = self._answer_to(self._sentences(2, 8))
        cut = reply[: int(len(reply) * self._random.uniform(0.6, 0.95))]
        return [reply, cut if self._is_rare() else f"{reply}\n\n{self._line()}"]

    def _answer_to(self, mail: str) -> str:
        own = self._random.choice([self._phrase_of(2, 9), self._sentences(1, 3)])
        quoted = "\n".join(f"> {line}" for line in textwrap.wrap(mail))
        name = self._phrase_of(2, 2)
        return self._random.choice(
            [
                f"{own}\n\n{name} wrote:\n{quoted}",
                f"{name} wrote:\n{quoted}\n\n{own}",
                f"{own}\n\nFrom: {name}\nSubject: {self._phrase_of(2, 5)}\n\n{mail}",
            ]
        )

    def _passed_on(self) -> list[str]:
        """A post or a mail, with a tag before it and a line or two after it."""
        text = self._sentences(1, 4)
        tagged = f"{self._phrase_of(0, 2)} {text}\n\n{self._line()}"
        forwarded = f"Fwd\n\nFrom: {self._phrase_of(2, 2)}\nSubject: {self._word()}\n\n{text}"
        return [text, self._random.choice([tagged, tagged, forwarded])]

    def _phrase(self) -> list[str]:
        """Two short messages with a few words in common."""
        shared, ends = self._phrase_of(3, 5), self._random.choice([(0, 1), (0, 1), (1, 0), (1, 1)])
        sides = [[self._phrase_of(2, most) * end for end in ends] for most in (4, 12)]
        return [self._join([before, shared, after]) for before, after in sides]

    def _statement(self) -> list[str]:
        """Two writers on one subject, who quote the same words."""
        while len(article := self._random.choice(self._articles)) < 12:
            pass
        article = self._random.sample([re.sub('["“”]', "", one) for one in article], 12)
        count = self._random.randint(2, 4)
        quotes, rest = [f"“{one}”" for one in article[:count]], article[count:]
        own = self._random.randint(2, 4)
        return [
            self._join([first, *self._random.sample([*quotes, *others], count + own - 1)])
            for first, *others in (rest[:own], rest[own : 2 * own])
        ]

    def _choices(self) -> list[str]:
        """One short frame around other words, or one question above other options."""
        frame = self._words(self._phrase_of(10, 22))
        if self._random.random() < 0.5:
            options = ("".join(f"\n{n}. {self._phrase_of(1, 2)}" for n in "ABCD") for _ in "ab")
            return [f"{self._join(frame)}.{own}" for own in options]
        at, count = self._random.randint(3, len(frame)), max(3, len(frame) // 4)
        slots = (self._phrase_of(count, count + 2) for _ in "ab")
        return [self._join([*frame[:at], own, *frame[at:]]) for own in slots]

    def _subject(self) -> str:
        while len(subject := self._phrase_of(1, 1)) < 4 - 2 * self._is_chinese:
            pass
        return subject

    def _phrase_of(self, least: int, most: int) -> str:
        """So many words in a row, of about two characters each in Chinese."""
        words = [word for word in self._words(self._sentences(6, 6)) if word.isalpha()]
        length = self._random.randint(least, most) * (1 + self._is_chinese)
        start = self._random.randint(0, max(0, len(words) - length))
        return self._join(words[start : start + length])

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
            elif self._is_chinese or (edit == "replace" and word.islower() and len(words) > 12):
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
