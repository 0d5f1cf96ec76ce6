"""Small articles of the project's own, and a feed that has every kind of copy of made-up ones."""

import random

from tests.texts import story

FERRY = [
    "The ferry between Northquay and Gull Island will stop running for three weeks in March while "
    "engineers replace the landing ramp, the harbour board said on Tuesday.",
    "The ramp was bent in a January storm, and divers have since found cracks in two of the piles "
    "that carry it.",
    "A smaller passenger boat will make six crossings a day, but it cannot take cars or freight.",
    "Shopkeepers on the island have been told to order their stock early, and the school has "
    "arranged lodgings for teachers who live on the mainland.",
    "The harbour board expects the repairs to cost about 480,000 pounds, most of which should be "
    "covered by insurance.",
    "Its chairwoman, Mairead Lyle, apologised to islanders and promised that the ferry would be "
    "back before the Easter holidays.",
]
FERRY_UPDATE = (
    "Late on Wednesday the board added that a landing craft had been hired to bring fuel and "
    "animal feed to the island twice a week."
)
OTHERS = [
    "A bakery that has stood on Mill Lane since 1921 is to become a cooperative after its owner "
    "retires this summer. Eleven of the staff have put their savings into the venture. They intend "
    "to keep the wood oven and to open a counter at the railway station.",
    "Astronomers at the university observatory have photographed a comet that was last seen four "
    "centuries ago. It should be visible through binoculars just before dawn, low in the eastern "
    "sky, until the middle of next month.",
    "The under-sixteens won the county hockey final on penalties after coming back from two goals "
    "down. Their goalkeeper, who took up the sport only last autumn, saved three attempts in a "
    "row. The trophy will be shown in the town library.",
    "Beekeepers are asking gardeners to leave their dandelions alone this spring, because a wet "
    "winter has left many colonies short of food. One survey suggests that a fifth of the hives "
    "in the valley did not survive.",
]
LIBRARY = [
    "市图书馆新馆将于下月初正式向读者开放，总面积比老馆扩大了近两倍。",
    "新馆设有少儿阅览区、古籍修复室和一间可以容纳三百人的报告厅。",
    "馆长陈文澜介绍，读者凭身份证即可免费借书，借阅期限也将延长。",
    "为方便上班族，新馆的自习区每天开放到晚上十点，周末还会举办讲座。",
    "老馆将在整修之后改为社区图书馆，继续为附近的居民提供借阅服务。",
]
SMALL_PRINT = (
    "This e-mail is confidential and intended only for the named recipient. If you have received "
    "it in error, please notify the sender and delete it. Any disclosure or distribution is "
    "prohibited. We accept no liability for viruses, and messages may be monitored."
)


def dividend(company, cents, paid, record):
    return (
        f"{company} said its board declared a regular quarterly dividend of {cents} cents a share, "
        f"payable on {paid} to shareholders of record at the close of business on {record}."
    )


def feed(count, seed=0):
    """Records of a few stories, whole, cut, grown and edited, with and without a long footer."""
    rng = random.Random(seed)
    footer, records = story(998, words=50), []
    for number in range(count):
        topic = rng.randrange(count // 3)
        words = story(2 * topic, words=rng.choice([8, 50, 50, 50, 70, 90])).split()
        for _ in range(rng.choice([0, 0, 1, 3])):
            words[rng.randrange(len(words))] = rng.choice(["perhaps", "Kestrel", "17", "2.5"])
        text = " ".join(words) + (f"\n\n{footer}" if topic % 2 else "")
        text = rng.choice([text] * 8 + ["?!", rng.choice(records or [{"text": text}])["text"]])
        where = {"site": rng.choice("aab"), "day": f"2026-03-{rng.randint(1, 6):02}"}
        records.append({"id": f"r{number:03}", "text": text, **where})
    return records
