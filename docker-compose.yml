# For trying es-simhash: Elasticsearch at http://localhost:9200, Kibana at http://localhost:5601,
# and the service for the index `news` at http://localhost:9280.
# Start with `docker compose up --wait`; `docker compose down --volumes` also deletes the data.
# There is no password and no TLS, so the ports are open to this machine only.
name: es-simhash

services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTIC_VERSION:-9.5.3}
    environment:
      - discovery.type=single-node
      - xpack.security.enabled=false
      # By default a disk that is 90% full takes no new index, however much room is left.
      - cluster.routing.allocation.disk.threshold_enabled=false
      - ES_JAVA_OPTS=-Xms1g -Xmx1g
    ports:
      - "127.0.0.1:9200:9200"
    volumes:
      - data:/usr/share/elasticsearch/data
    healthcheck:
      test: ["CMD", "curl", "-fsS", "http://localhost:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]
      interval: 5s
      timeout: 10s
      retries: 60

  kibana:
    image: docker.elastic.co/kibana/kibana:${ELASTIC_VERSION:-9.5.3}
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      - ELASTICSEARCH_HOSTS=http://elasticsearch:9200
    ports:
      - "127.0.0.1:5601:5601"
    healthcheck:
      test: ["CMD", "curl", "-fsS", "-o", "/dev/null", "http://localhost:5601/api/status"]
      interval: 5s
      timeout: 10s
      retries: 60

  es-simhash:
    build: .
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      - ES_SIMHASH_URL=http://elasticsearch:9200
      - ES_SIMHASH_INDEX=news
      - ES_SIMHASH_FOLLOW=true
      - ES_SIMHASH_ALLOW_HOST=es-simhash
    ports:
      - "127.0.0.1:9280:9280"
    stop_grace_period: 30s

volumes:
  data:
