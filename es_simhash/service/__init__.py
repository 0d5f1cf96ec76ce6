"""`es-simhash serve`: the gateway in front of a cluster, and the HTTP API."""
