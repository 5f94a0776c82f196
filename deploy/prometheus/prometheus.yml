# Scrapes a watch on the same machine: prometheus --config.file deploy/prometheus/prometheus.yml
global:
  scrape_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: assay-watch
    static_configs:
      - targets: ["127.0.0.1:9877"]
