"""The store in an Elasticsearch or OpenSearch cluster."""
