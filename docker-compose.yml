# docker compose up --build --wait
# docker compose run --rm credentials key
name: jurat

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-jurat: &jurat
  <<: *confined
  image: jurat
  pull_policy: never
  init: true
  tmpfs: ["/tmp:exec,mode=1777"]
  entrypoint: [sh, -c, '. /credentials/env && exec jurat "$$@"', jurat]
  networks: [bus]

x-service: &service
  <<: *jurat
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    provision: {condition: service_completed_successfully}
  healthcheck:
    # Podman splits a check's arguments at spaces.
    test: [CMD, python3, -ISc, "__import__('urllib.request').request.urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 10s
    start_period: 60s

x-models: &models {path: deploy/compose/models.env, required: false}
x-secrets: &secrets {path: deploy/compose/secrets.env, required: false}

services:
  credentials:
    <<: *confined
    image: jurat
    pull_policy: never
    build: .
    # New volumes belong to root.
    user: "0"
    network_mode: none
    entrypoint: [python3, /opt/jurat/compose/credentials.py]
    volumes:
      - credentials:/credentials/kept
      - for-api:/credentials/api
      - for-importer:/credentials/importer
      - for-judge:/credentials/judge
      - for-nats:/credentials/nats
      - for-notifier:/credentials/notifier
      - for-operator:/credentials/operator
      - for-postgres:/credentials/postgres
      - for-projector:/credentials/projector
      - for-provision:/credentials/provision
      - for-runner:/credentials/runner
      - for-scheduler:/credentials/scheduler
      - for-verdict:/credentials/verdict

  nats:
    <<: *confined
    image: nats:2.15-alpine
    command: [--config, /credentials/nats.conf]
    restart: unless-stopped
    depends_on:
      credentials: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 60s
    networks: [bus]
    volumes: ["log:/data", "for-nats:/credentials:ro"]

  postgres:
    image: postgres:18
    environment: {POSTGRES_USER: jurat, POSTGRES_DB: jurat, POSTGRES_PASSWORD_FILE: /credentials/password}
    restart: unless-stopped
    shm_size: 256m
    depends_on:
      credentials: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, jurat]
      interval: 5s
      start_period: 60s
    networks: [database]
    volumes: ["read-models:/var/lib/postgresql", "for-postgres:/credentials:ro"]

  provision:
    <<: *jurat
    command: [provision]
    depends_on:
      nats: {condition: service_healthy}
      postgres: {condition: service_healthy}
    networks: [bus, database]
    volumes: ["for-provision:/credentials:ro"]

  api:
    <<: *service
    command: [serve, api]
    env_file: [*secrets]
    environment: [JURAT_JUDGE, JURAT_WEBHOOK_ALLOW_PRIVATE]
    ports: ["127.0.0.1:${JURAT_PORT:-8420}:8420"]
    networks: [bus, database, outside]
    volumes: ["for-api:/credentials:ro"]

  importer:
    <<: *service
    command: [serve, importer]
    env_file: [*models, *secrets]
    environment: [JURAT_JUDGE]
    networks: [bus, outside]
    volumes: ["for-importer:/credentials:ro"]

  judge:
    <<: *service
    command: [serve, judge]
    env_file: [*models]
    networks: [bus, outside]
    volumes: ["for-judge:/credentials:ro"]

  notifier:
    <<: *service
    command: [serve, notifier]
    env_file: [*secrets]
    environment: [JURAT_WEBHOOK_ALLOW_PRIVATE]
    networks: [bus, outside]
    volumes: ["for-notifier:/credentials:ro"]

  projector:
    <<: *service
    command: [serve, projector]
    networks: [bus, database]
    volumes: ["for-projector:/credentials:ro"]

  runner:
    <<: *service
    command: [serve, runner]
    env_file: [*models, *secrets]
    networks: [bus, outside]
    volumes: ["for-runner:/credentials:ro"]

  scheduler:
    <<: *service
    command: [serve, scheduler]
    environment: [JURAT_JUDGE, JURAT_RETENTION_DAYS]
    networks: [bus, outside]
    volumes: ["for-scheduler:/credentials:ro"]

  verdict:
    <<: *service
    command: [serve, verdict]
    volumes: ["for-verdict:/credentials:ro"]

  # For backup, restore and doctor. It may run as any user, so that a backup belongs to whoever asked for it.
  operator:
    <<: *jurat
    profiles: [tools]
    command: [doctor]
    working_dir: /backups
    env_file: [*models]
    environment: [HOME=/tmp, JURAT_JUDGE]
    depends_on:
      nats: {condition: service_healthy}
      postgres: {condition: service_healthy}
    networks: [bus, database, outside]
    volumes: ["for-operator:/credentials:ro"]

networks:
  bus: {internal: true}
  database: {internal: true}
  outside:

volumes:
  log:
  read-models:
  credentials:
  for-api:
  for-importer:
  for-judge:
  for-nats:
  for-notifier:
  for-operator:
  for-postgres:
  for-projector:
  for-provision:
  for-runner:
  for-scheduler:
  for-verdict:
