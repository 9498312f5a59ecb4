# promtool test rules deploy/prometheus/alerts_test.yml
# Each alert is silent while its series are healthy, and fires once they are not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'condyle_database_up'
        values: 1x10 stale
    alert_rule_test:
      - {alertname: CondyleDown, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDown", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_database_up'
        values: 1x10 0x20
    alert_rule_test:
      - {alertname: CondyleDatabaseDown, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDatabaseDown", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_broker_up'
        values: 1x10 0x20
    alert_rule_test:
      - {alertname: CondyleBrokerDown, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleBrokerDown", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_jobs{queue="mr",state="waiting"}'
        values: 0x30
      - series: 'condyle_workers_ready{queue="mr",device="cuda"}'
        values: 1x10 0x20
      - series: 'condyle_workers_ready{queue="radiograph",device="cpu"}'
        values: 1x30
    alert_rule_test:
      - {alertname: CondyleNoWorker, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleNoWorker", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_oldest_job_seconds{queue="radiograph",priority="live"}'
        values: 1x10 60+60x20
      - series: 'condyle_oldest_job_seconds{queue="radiograph",priority="background"}'
        values: 900x30
    alert_rule_test:
      - {alertname: CondyleRadiographsWaiting, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleRadiographsWaiting", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_oldest_job_seconds{queue="mr",priority="live"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: CondyleMrWaiting, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleMrWaiting", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_stage_seconds_bucket{stage="analyse",queue="radiograph",le="1.0"}'
        values: 0+1x10 10x40
      - series: 'condyle_stage_seconds_bucket{stage="analyse",queue="radiograph",le="10.0"}'
        values: 0+1x50
      - series: 'condyle_stage_seconds_bucket{stage="analyse",queue="radiograph",le="+Inf"}'
        values: 0+1x50
    alert_rule_test:
      - {alertname: CondyleSlowAnalysis, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleSlowAnalysis", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_job_attempts_total{queue="mr",outcome="crashed"}'
        values: 0 1x9 2+1x20
    alert_rule_test:
      - {alertname: CondyleWorkerCrashing, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleWorkerCrashing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_jobs{queue="mr",state="failed"}'
        values: 0x10 1x20
      - series: 'condyle_jobs{queue="mr",state="waiting"}'
        values: 4x30
    alert_rule_test:
      - {alertname: CondyleJobsFailed, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleJobsFailed", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_oldest_delivery_seconds{destination="pacs"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: CondyleDeliveryBacklog, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDeliveryBacklog", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_undelivered{destination="pacs",state="failed"}'
        values: 0x10 1x20
      - series: 'condyle_undelivered{destination="pacs",state="pending"}'
        values: 2x30
    alert_rule_test:
      - {alertname: CondyleDeliveriesFailed, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDeliveriesFailed", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_disk_free_bytes'
        values: 500x10 104x20
      - series: 'condyle_disk_floor_bytes'
        values: 5x30
      - series: 'condyle_disk_size_bytes'
        values: 1000x30
    alert_rule_test:
      - {alertname: CondyleDiskLow, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDiskLow", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_disk_free_bytes'
        values: 50x10 4x20
      - series: 'condyle_disk_floor_bytes'
        values: 5x30
    alert_rule_test:
      - {alertname: CondyleDiskFull, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDiskFull", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_objects_total{outcome="refused"}'
        values: 0x10 1x20
      - series: 'condyle_objects_total{outcome="stored"}'
        values: 0+9x30
    alert_rule_test:
      - {alertname: CondyleImagesRefused, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleImagesRefused", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_associations_total{outcome="unknown_sender"}'
        values: 0x10 1+1x20
      - series: 'condyle_associations_total{outcome="accepted"}'
        values: 0+9x30
    alert_rule_test:
      - {alertname: CondyleSenderRejected, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleSenderRejected", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_sender_studies{sender="ROOM1",period="latest"}'
        values: 3x10 0x30
      - series: 'condyle_sender_studies{sender="ROOM1",period="week_before"}'
        values: 12x40
      - series: 'condyle_sender_studies{sender="QUIET",period="latest"}'
        values: 0x40
      - series: 'condyle_sender_studies{sender="QUIET",period="week_before"}'
        values: 1x40
    alert_rule_test:
      - {alertname: CondyleModalitySilent, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleModalitySilent", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_held_studies'
        values: 0x10 1x20
    alert_rule_test:
      - {alertname: CondyleStudiesHeld, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleStudiesHeld", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]

  - interval: 5m
    input_series:
      - series: 'condyle_results_total{pipeline="knee",status="ok"}'
        values: 0+1x360 360+0.2x300
      - series: 'condyle_results_total{pipeline="knee",status="abstained"}'
        values: 0+0.1x360 36+1x300
    alert_rule_test:
      - {alertname: CondyleAbstainingMore, eval_time: 30h, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleAbstainingMore", alertstate="firing"})
        eval_time: 45h
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_test_mode'
        values: 0x10 1x80
    alert_rule_test:
      - {alertname: CondyleTestMode, eval_time: 9m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleTestMode", alertstate="firing"})
        eval_time: 80m
        exp_samples: [{value: 1}]

  - interval: 1m
    input_series:
      - series: 'condyle_drift{pipeline="knee",scanner="Acme DR",signal="grain"}'
        values: 0.1x100 0.9x80
      - series: 'condyle_drift{pipeline="knee",scanner="Acme DR",signal="contrast"}'
        values: 0.1x100 0.5x80
    alert_rule_test:
      - {alertname: CondyleDrift, eval_time: 99m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="CondyleDrift", alertstate="firing"})
        eval_time: 170m
        exp_samples: [{value: 1}]
