"""How a job slows down as its texts come to share a template."""

from benchmarks import synthetic
from benchmarks.measure import header, race, row


def template_table(job, prepare, rounds):
    """`prepare(name, texts)` gives a function that runs the job and returns its seconds."""
    header(f"`{job}` of 20,000 texts from one template", "Words shared, of 150", "Seconds", "Ratio")
    runs = {
        shared: prepare(shared, synthetic.templated(20_000, shared))
        for shared in synthetic.SHARED_WORDS
    }
    seconds = race(runs, rounds)
    for shared, taken in seconds.items():
        row(shared, f"{taken:.2f}", f"{taken / seconds[0]:.1f}x")
