# capwatch on one machine. docs/operations.md lists the settings, which go in a .env file beside this one.
name: capwatch

x-capwatch: &capwatch
  build: . # with no image name, because parallel builds of one name collide
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:mode=1777"] # import and scorecard keep large inputs there
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/readyz"]
    interval: 5s
    start_period: 2m
  depends_on:
    kafka: {condition: service_healthy}
    clickhouse: {condition: service_healthy}

x-settings: &settings
  CAPWATCH_KAFKA_BROKERS: kafka:19092
  CAPWATCH_CLICKHOUSE_DSN: clickhouse://pipeline:${PIPELINE_PASSWORD:-local-pipeline}@clickhouse:9000/capwatch
  CAPWATCH_METRICS_ADDR: ":9464"

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "127.0.0.1:9092"]
      interval: 10s
      timeout: 30s
      start_period: 2m

  clickhouse:
    image: clickhouse/clickhouse-server:26.8
    restart: unless-stopped
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:8123:8123"]
    volumes:
      - clickhouse:/var/lib/clickhouse
      # Single files, because the image keeps its own in both folders.
      - ./deploy/clickhouse/server.xml:/etc/clickhouse-server/config.d/capwatch.xml:ro
      - ./deploy/clickhouse/users.xml:/etc/clickhouse-server/users.d/capwatch.xml:ro
    environment:
      PIPELINE_PASSWORD: ${PIPELINE_PASSWORD:-local-pipeline}
      READER_PASSWORD: ${READER_PASSWORD:-local-reader}
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 2m

  grafana:
    image: grafana/grafana:13.2.4
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/capwatch.yaml:ro
      - ./deploy/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/capwatch.yaml:ro
      - ./dashboards/generated/dashboards:/etc/grafana/capwatch:ro
      - ./dashboards/generated/alerting/rules.json:/etc/grafana/provisioning/alerting/capwatch-rules.json:ro
      - ./dashboards/generated/routing/contact-point.json:/etc/grafana/provisioning/alerting/capwatch-contact-point.json:ro
      - ./dashboards/generated/routing/policy.json:/etc/grafana/provisioning/alerting/capwatch-policy.json:ro
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_SERVER_ROOT_URL: http://localhost:3000
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:-admin}
      GF_AUTH_ANONYMOUS_ENABLED: ${GRAFANA_ANONYMOUS:-true}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/capwatch/capwatch/overview.json
      GF_DATABASE_WAL: "true"
      READER_PASSWORD: ${READER_PASSWORD:-local-reader}
      GRAFANA_CONTACT_TYPE: ${GRAFANA_CONTACT_TYPE:-webhook}
      # Grafana does not start with an empty address. Nothing listens on this one.
      GRAFANA_CONTACT_URL: ${GRAFANA_CONTACT_URL:-http://127.0.0.1:9/GRAFANA_CONTACT_URL-is-not-set}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 5m
    # Not aggregate: Grafana must be up to say that it is down.
    depends_on:
      clickhouse: {condition: service_healthy}

  ingest:
    <<: *capwatch
    command: [ingest]
    environment:
      <<: *settings
      CAPWATCH_KAFKA_INSTANCE_ID: compose-ingest

  aggregate:
    <<: *capwatch
    command: [aggregate]
    environment:
      <<: *settings
      CAPWATCH_GRAFANA_URL: http://localhost:3000
      CAPWATCH_RUNBOOK_URL: ${CAPWATCH_RUNBOOK_URL:-}
      CAPWATCH_ALERT_WEBHOOK_URL: ${CAPWATCH_ALERT_WEBHOOK_URL:-}
      CAPWATCH_ALERT_WEBHOOK_SECRET: ${CAPWATCH_ALERT_WEBHOOK_SECRET:-}
      CAPWATCH_ALERT_GOOGLE_CHAT_URL: ${CAPWATCH_ALERT_GOOGLE_CHAT_URL:-}
      CAPWATCH_ALERT_TEAMS_URL: ${CAPWATCH_ALERT_TEAMS_URL:-}
      CAPWATCH_ALERT_DISCORD_URL: ${CAPWATCH_ALERT_DISCORD_URL:-}
      CAPWATCH_ALERTMANAGER_URL: ${CAPWATCH_ALERTMANAGER_URL:-}
      CAPWATCH_ERASE_KEY: ${CAPWATCH_ERASE_KEY:-} # for the commands that are run in this container

  receive:
    <<: *capwatch
    # A default secret would let anyone forge webhooks. Until both are set they are random, so every call is refused.
    command:
      - sh
      - -c
      - >-
        CAPWATCH_APP_SECRET=$${CAPWATCH_APP_SECRET:-$$(head -c 24 /dev/urandom | base64)}
        CAPWATCH_VERIFY_TOKEN=$${CAPWATCH_VERIFY_TOKEN:-$$(head -c 24 /dev/urandom | base64)}
        exec receive
    ports: ["127.0.0.1:8080:8080"]
    environment:
      CAPWATCH_KAFKA_BROKERS: kafka:19092
      CAPWATCH_METRICS_ADDR: ":9464"
      CAPWATCH_RECEIVE_ADDR: ":8080"
      CAPWATCH_APP_SECRET: ${CAPWATCH_APP_SECRET:-}
      CAPWATCH_VERIFY_TOKEN: ${CAPWATCH_VERIFY_TOKEN:-}
      CAPWATCH_SENDS_TOKEN: ${CAPWATCH_SENDS_TOKEN:-}
    depends_on:
      kafka: {condition: service_healthy}

  demo:
    <<: *capwatch
    profiles: [demo]
    command: [capwatch, simulate, --live]
    restart: "no" # each start writes another week of history
    environment:
      CAPWATCH_KAFKA_BROKERS: kafka:19092
    healthcheck: {disable: true}
    depends_on:
      ingest: {condition: service_healthy}
      aggregate: {condition: service_healthy}

volumes:
  kafka:
  clickhouse:
  grafana:
