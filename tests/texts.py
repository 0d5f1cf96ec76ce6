"""Made-up texts whose likeness is known by construction."""

import random

_SYLLABLES = [c + v for c in "bdfghjklmnprstvwz" for v in "aeiou"]
_HAN = "山水风云花草鸟鱼春夏秋冬东西南北日月星光江河湖海城乡街巷桥船车马书画琴棋茶酒米面红黄蓝绿"


def story(seed, words=60):
    """Unrelated to the story of any other seed. Odd seeds are in Chinese characters."""
    rng = random.Random(seed)
    if seed % 2:
        return "，".join("".join(rng.choices(_HAN, k=3)) for _ in range(words))
    return " ".join("".join(rng.choices(_SYLLABLES, k=3)) for _ in range(words))


def repost(seed, edit=1):
    """A near copy of `story(seed)`, with the same figures, and different for each `edit`."""
    return f"{story(seed)} {story(1_000_000 + 2 * edit + seed % 2, words=2)}"


def shortened(seed):
    """A near copy of `story(seed)` that says nothing new, and so may be removed."""
    return story(seed, words=58)


def excerpt(seed, start, length=60):
    """A window on a long story: near windows match, far ones do not, which invites chaining."""
    return " ".join(story(2 * seed, words=400).split()[start : start + length])
