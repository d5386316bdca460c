version: "2"
run:
  timeout: 20m
  build-tags: [apachekafka, real]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [descripcion]
    # Who may import whom; docs/architecture.md gives the reasons. Tests may import anything.
    depguard:
      rules:
        pipeline:
          files: ["**/pipeline/**", "!$test"]
          list-mode: strict
          allow: [$gostd, capwatch/pipeline, capwatch/internal/format, golang.org/x/sync, github.com/cenkalti/backoff,
                  github.com/go-faster/jx, github.com/zeebo/xxh3, github.com/nyaruka/phonenumbers]
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          allow: [capwatch/internal/format]
          deny: [{pkg: capwatch, desc: format imports nothing else of ours}]
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow: [capwatch/pipeline$, capwatch/internal/base]
          deny: [{pkg: capwatch, desc: base knows nothing of WhatsApp}]
        domain:
          files: ["**/internal/domain/**", "!$test"]
          list-mode: strict
          allow: [$gostd, capwatch/pipeline, capwatch/internal/domain, capwatch/internal/format, capwatch/internal/base/textfmt, gonum.org/v1/gonum]
        pure:
          files: ["**/pipeline/**", "**/internal/domain/**", "**/internal/format/**", "!$test"]
          deny: [{pkg: os, desc: rules do no I/O}, {pkg: net$, desc: rules do no I/O}, {pkg: database/sql, desc: rules do no I/O}]
        adapter:
          files: ["**/internal/adapter/**", "!$test"]
          deny: [{pkg: capwatch/internal/feature, desc: an adapter serves features}, {pkg: capwatch/internal/app, desc: only cmd starts things}]
        feature:
          files: ["**/internal/feature/**", "!$test"]
          deny: [{pkg: capwatch/internal/app, desc: only cmd starts things}]
        drivers:
          files: [$all, "!$test", "!**/internal/adapter/**", "!**/internal/dev/**"]
          deny:
            - {pkg: github.com/ClickHouse, desc: use adapter/store}
            - {pkg: github.com/twmb/franz-go, desc: use adapter/kafka}
            - {pkg: github.com/xuri/excelize, desc: use adapter/files or adapter/export}
        shipped:
          files: [$all, "!$test", "!**/internal/dev/**"]
          deny: [{pkg: capwatch/internal/dev, desc: dev is never shipped}]
        receiver:
          files: ["**/cmd/receive/**", "**/internal/app/receive/**", "**/internal/app/process/**", "!$test"]
          list-mode: lax
          allow: [capwatch/internal/adapter/kafka]
          deny:
            - {pkg: capwatch/internal/adapter, desc: the program that faces the internet links only Kafka}
            - {pkg: capwatch/internal/feature, desc: the program that faces the internet links only Kafka}
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - capwatch
