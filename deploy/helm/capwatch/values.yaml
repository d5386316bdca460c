# docs/kubernetes.md has an example, and docs/settings.md lists the settings.

# Built from the Dockerfile and pushed to your registry, such as registry.example.com/capwatch:v1.0.0. Required.
image: ""

# Environment variables of every program. Secrets go under files.
settings: {}

# Kafka's and ClickHouse's settings whose names end in _FILE, and CAPWATCH_ACCOUNTS_FILE. Each goes only to the programs that use it.
# A value is one of:
#   {secret: NAME, key: KEY}      a key of an existing Secret
#   {configMap: NAME, key: KEY}   a key of an existing ConfigMap
#   text                          the content itself, which the chart puts in a Secret
files: {}

# Fields of every pod's spec, such as imagePullSecrets, nodeSelector or serviceAccountName.
pod: {}

# Each program below also takes settings, files and pod of its own, which win over those above,
# and podAnnotations, volumes and volumeMounts.
#
# By the sizing table in docs/performance.md, ClickHouse does nearly all of the work,
# and storing 100 million messages a day takes under 0.1 cores.
receive:
  replicas: 2
  resources: # it holds up to 64 MiB of bodies
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

ingest:
  replicas: 1 # up to one for each partition
  resources: # it peaked at 246 MB in an outage; a segment list of 5 million phones adds 160 MB, twice while reloading
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

aggregate:
  replicas: 1 # a second is for failover, and delivers each alert again
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

api:
  replicas: 1 # it needs the file CAPWATCH_API_TOKEN_FILE; 0 turns it off
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

# The job that runs `capwatch schema --apply` before each install and upgrade. The services never migrate.
migrate:
  enabled: true # false if an administrator does it
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 256Mi}

# ConfigMaps for the sidecars of Grafana's own chart.
grafana:
  datasource: capwatch # the uid of its ClickHouse data source
  database: capwatch
  folder: capwatch
  dashboards:
    enabled: true
    labels: {grafana_dashboard: "1"}
  alerts:
    enabled: false # page through one route only: these rules, or aggregate's own
    labels: {grafana_alert: "1"}
