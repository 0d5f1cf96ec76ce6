"""Ways to look at duplicates before trusting them. Nothing here writes to an index."""
