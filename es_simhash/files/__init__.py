"""Records out of files as people save them, and back into files."""

from es_simhash.files.atomic import atomic_output
from es_simhash.files.formats import FORMATS
from es_simhash.files.reading import input_size, is_live, read_records, read_text
from es_simhash.files.writing import Writer, open_writer

__all__ = [
    "FORMATS",
    "Writer",
    "atomic_output",
    "input_size",
    "is_live",
    "open_writer",
    "read_records",
    "read_text",
]
