"""From a text to its signature: the fingerprint, the sketch and the terms that look them up."""
