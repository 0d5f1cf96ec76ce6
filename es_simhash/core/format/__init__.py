"""What we store in an index. docs/format.md is its specification."""
