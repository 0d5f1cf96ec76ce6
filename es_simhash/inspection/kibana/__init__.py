"""A data view, saved searches and a dashboard, for Kibana or OpenSearch Dashboards."""
