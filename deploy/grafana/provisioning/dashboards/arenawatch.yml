apiVersion: 1
providers:
  - name: Arenawatch
    type: file
    options: {path: /dashboards}
