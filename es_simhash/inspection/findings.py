"""What a report holds, apart from how it is gathered and laid out."""

from dataclasses import dataclass, field

from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Relation
from es_simhash.inspection.evidence import Group, Pair


@dataclass(frozen=True)
class ReportData:
    """The totals and histograms cover every document; the groups and pairs are the extremes."""

    title: str
    settings: Settings
    documents: int
    duplicates: int
    groups: int
    figures_differ: int
    no_text: int
    distances: dict[int, int]
    similarities: dict[float, int]
    """Like `distances`: how many duplicates have each value."""
    largest_groups: tuple[Group, ...]
    weakest_pairs: tuple[Pair, ...]
    pending: int = 0
    """Documents of an index that have no verdict yet."""
    failed: int = 0
    """Records that could not be read. They are not among the documents."""
    relations: dict[Relation, int] = field(default_factory=dict)
    """Under the story rule, how many duplicates are a copy of their keeper, shorter or longer."""
    other_pairs: tuple[Pair, ...] = ()
    """The weakest of each kind, and each listed member of a group with its keeper."""
