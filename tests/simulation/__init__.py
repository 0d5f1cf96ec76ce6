"""Runs the real write pipeline, with several writers and faults, against a model of a server."""
