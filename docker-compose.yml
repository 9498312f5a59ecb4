# The scaled form on one host, with a PACS and monitoring. See docs/deployment.md.
# No password has a default. Ports open only on this host unless BIND_ADDRESS says otherwise.

x-condyle: &condyle
  image: condyle:cpu
  build: {context: ., target: cpu}
  environment: &environment
    CONDYLE_CONFIG: /etc/condyle/condyle.toml
    CONDYLE_DATABASE_URL: postgresql://condyle:${POSTGRES_PASSWORD:?see docs/deployment.md}@postgres:5432/condyle
    CONDYLE_BROKER_URL: redis://:${REDIS_PASSWORD:?see docs/deployment.md}@redis:6379/0
  volumes:
    - ./deploy/compose/condyle.toml:/etc/condyle/condyle.toml:ro
    - data:/var/lib/condyle
  depends_on:
    postgres: {condition: service_healthy}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than analysis.timeout_s, so that a job in hand is finished.
  stop_grace_period: 150s

x-ready: &ready
  interval: 15s
  start_period: 60s

services:
  condyle:
    <<: *condyle
    command: [serve]
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:11112:11112
      - ${BIND_ADDRESS:-127.0.0.1}:8000:8000
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  worker: &worker
    <<: *condyle
    command: [worker]
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/readyz')"]

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    image: condyle:gpu
    build: {context: ., target: gpu}
    environment:
      <<: *environment
      CONDYLE_ANALYSIS__DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: condyle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deployment.md}
    # A failed statement's detail would put a patient's row into the server's log.
    command: [postgres, -c, log_error_verbosity=terse]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=condyle]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7.2
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/deployment.md}"]
    restart: unless-stopped

  orthanc:
    image: orthancteam/orthanc:24.10.1
    environment:
      ORTHANC_JSON: |
        {
          "DicomAet": "ORTHANC",
          "AuthenticationEnabled": true,
          "RegisteredUsers": {"admin": "${ORTHANC_PASSWORD:?see docs/deployment.md}"},
          "DicomModalities": {"condyle": ["CONDYLE", "condyle", 11112]}
        }
    ports: ["127.0.0.1:8042:8042"]
    volumes: ["orthanc:/var/lib/orthanc/db"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?see docs/deployment.md}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/condyle.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/condyle.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/condyle.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  data:
  postgres:
  orthanc:
  prometheus:
  grafana:
