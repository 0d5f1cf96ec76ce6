"""When two documents match, and which keeper a duplicate gets."""
