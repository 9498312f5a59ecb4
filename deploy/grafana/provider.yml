apiVersion: 1
providers:
  - {name: Condyle, type: file, options: {path: /etc/grafana/dashboards}}
