# Each alert has a section of its name in docs/runbook.md.
groups:
  - name: condyle
    rules:
      - alert: CondyleDown
        expr: absent(condyle_database_up)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No service answers, so no image is received."

      - alert: CondyleDatabaseDown
        expr: min(condyle_database_up) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The database does not answer, so images are refused."

      - alert: CondyleBrokerDown
        expr: min(condyle_broker_up) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Redis does not answer. Images are received and not analysed."

      - alert: CondyleNoWorker
        expr: group by (queue) (condyle_jobs) unless on (queue) condyle_workers_ready > 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "No worker is ready for the {{ $labels.queue }} queue."

      - alert: CondyleRadiographsWaiting
        expr: max(condyle_oldest_job_seconds{queue="radiograph", priority="live"}) > 15
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Radiographs wait so long that the patient may have left the room."

      - alert: CondyleMrWaiting
        expr: max(condyle_oldest_job_seconds{queue="mr", priority="live"}) > 600
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "An MR study has waited for over ten minutes."

      - alert: CondyleSlowAnalysis
        expr: |
          histogram_quantile(0.95, sum by (le) (
            rate(condyle_stage_seconds_bucket{stage="analyse", queue="radiograph"}[30m])
          )) > 2.5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "One radiograph in twenty takes over 2.5 s to analyse."

      - alert: CondyleWorkerCrashing
        expr: sum by (queue) (increase(condyle_job_attempts_total{outcome="crashed"}[30m])) > 3.5
        labels: {severity: ticket}
        annotations:
          summary: "Workers of the {{ $labels.queue }} queue keep dying."

      - alert: CondyleJobsFailed
        expr: max by (queue) (condyle_jobs{state="failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Jobs of the {{ $labels.queue }} queue have used up their attempts."

      - alert: CondyleDeliveryBacklog
        expr: max by (destination) (condyle_oldest_delivery_seconds) > 600
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Reports have not reached {{ $labels.destination }} for ten minutes."

      - alert: CondyleDeliveriesFailed
        expr: max by (destination) (condyle_undelivered{state="failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.destination }} has refused reports, which are no longer tried."

      - alert: CondyleDiskLow
        expr: min(condyle_disk_free_bytes - condyle_disk_floor_bytes - 0.1 * condyle_disk_size_bytes) < 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Under a tenth of the data volume is left before images are refused."

      - alert: CondyleDiskFull
        expr: min(condyle_disk_free_bytes - condyle_disk_floor_bytes) < 0
        labels: {severity: page}
        annotations:
          summary: "The data volume is full, so images are refused."

      - alert: CondyleImagesRefused
        expr: sum(increase(condyle_objects_total{outcome="refused"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Images have been refused."

      - alert: CondyleSenderRejected
        expr: |
          sum by (outcome) (
            increase(condyle_associations_total{outcome=~"unknown_sender|too_many|tls_failed"}[15m])
          ) > 2.5
        labels: {severity: ticket}
        annotations:
          summary: "Senders are turned away: {{ $labels.outcome }}."

      - alert: CondyleModalitySilent
        expr: |
          max by (sender) (condyle_sender_studies{period="latest"}) == 0
          and max by (sender) (condyle_sender_studies{period="week_before"}) >= 5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.sender }} has sent nothing for four hours in which it is usually busy."

      - alert: CondyleStudiesHeld
        expr: max(condyle_held_studies) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "A study is held because its images disagree about the patient."

      - alert: CondyleAbstainingMore
        expr: |
          sum by (pipeline) (increase(condyle_results_total{status="abstained"}[1d]))
              / (sum by (pipeline) (increase(condyle_results_total[1d])) >= 30)
          - (
              sum by (pipeline) (increase(condyle_results_total{status="abstained"}[7d] offset 1d))
                or 0 * sum by (pipeline) (condyle_results_total)
            ) / (sum by (pipeline) (increase(condyle_results_total[7d] offset 1d)) >= 30)
          > 0.2
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The {{ $labels.pipeline }} model abstains far more than in the week before."

      - alert: CondyleDrift
        expr: max by (pipeline, scanner) (condyle_drift) > 0.3
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "For {{ $labels.pipeline }}, the images or results of {{ $labels.scanner }} have changed."

      - alert: CondyleTestMode
        expr: max(condyle_test_mode) == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Test mode is on, so unvalidated models are live."
