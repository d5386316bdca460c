apiVersion: 1
providers:
  - name: capwatch
    type: file
    options:
      path: /etc/grafana/capwatch
      foldersFromFilesStructure: true
