global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Compose gives a service's name one address for each of its containers.
scrape_configs:
  - job_name: condyle
    dns_sd_configs:
      - {names: [condyle], type: A, port: 8000}
  - job_name: condyle-worker
    dns_sd_configs:
      - {names: [worker, worker-gpu], type: A, port: 8001}
