"""The input formats, and how to tell them apart."""

FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "text")
