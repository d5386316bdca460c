apiVersion: 1
datasources:
  - name: capwatch
    uid: capwatch
    type: grafana-clickhouse-datasource
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: grafana
      queryTimeout: "60"
    secureJsonData:
      password: $READER_PASSWORD
