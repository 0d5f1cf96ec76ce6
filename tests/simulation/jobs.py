"""What a writer's thread does with its `Index`. Each job notes what it was told in an `Attempt`."""

from dataclasses import dataclass, field

from tests.simulation.plan import Job


@dataclass
class Attempt:
    job: Job
    verdicts: list = field(default_factory=list)
    is_complete: bool = False


def ingest(index, job, tell, sleep):
    def feed():
        for record in job.records:
            if job.max_wait:
                sleep(job.max_wait * 0.7)
            yield dict(record)

    options = {"batch_size": job.batch_size, "max_wait": job.max_wait}
    for verdict in index.ingest(feed(), job.policy, **options):
        tell(verdict)


def add(index, job, tell, sleep):
    for record in job.records:
        tell(index.add(dict(record), job.policy))


def backfill(index, job, tell, sleep):
    index.backfill(order_by="views", batch_size=job.batch_size, on_verdict=tell)
