# The service. Give it ES_SIMHASH_URL and ES_SIMHASH_INDEX; see docs/service.md.
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /source/
COPY es_simhash /source/es_simhash
RUN pip install --no-cache-dir /source && rm -r /source

USER 65534
ENV ES_SIMHASH_HOST=0.0.0.0
EXPOSE 9280
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://localhost:9280/_simhash/health')"]
ENTRYPOINT ["es-simhash"]
CMD ["serve"]
