"""The one way from an input record to a stored verdict."""
