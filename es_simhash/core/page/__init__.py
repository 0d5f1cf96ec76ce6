"""A page of search results with one entry a story: what to ask, and how to read the replies."""
