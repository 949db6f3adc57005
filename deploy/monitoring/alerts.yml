# Prometheus rules. Replicas report the same queues and the same lag, hence `max`.
groups:
  - name: jurat
    rules:
      - alert: JuratServiceStalled
        expr: jurat_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A loop of {{ $labels.service }} has stopped turning. Restart it, and keep its logs."
      - alert: JuratDependencyDown
        expr: min by (service, dependency) (jurat_dependency_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} gets no answer from {{ $labels.dependency }}. Work waits."
      - alert: JuratQueuesUnreported
        expr: absent(jurat_queue_waiting)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No api replica reports the queues: it is down, is not scraped, or cannot reach NATS."
      - alert: JuratProjectorUnreported
        expr: absent(jurat_projector_lag_events)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No projector reports its lag. Pages and queries may be out of date."
      - alert: JuratQueueUnattended
        expr: max by (queue) (jurat_queue_waiting) > 0 and max by (queue) (jurat_queue_held) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Work waits in the {{ $labels.queue }} queue, and no replica takes any."
      - alert: JuratQueueOld
        expr: max by (queue) (jurat_queue_oldest_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Work has waited over ten minutes in the {{ $labels.queue }} queue. Add replicas or capacity."
      - alert: JuratProjectorBehind
        expr: max(jurat_projector_lag_events) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The read models are {{ $value }} events behind. That is expected during a rebuild."
      - alert: JuratWorkBreaks
        expr: sum by (queue) (increase(jurat_work_errors_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "An event of the {{ $labels.queue }} queue keeps failing. Look for `work failed` in the logs."
      - alert: JuratModelFailing
        expr: |
          sum by (model) (rate(jurat_model_calls_total{outcome!="ok"}[5m]))
            / sum by (model) (rate(jurat_model_calls_total[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the requests to {{ $labels.model }} fail or are rate limited."
      - alert: JuratRunsEndInError
        expr: sum(rate(jurat_runs_total{status="error"}[15m])) / sum(rate(jurat_runs_total[15m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the runs end in an error that is not the agent's fault."
      - alert: JuratSpendingHigh
        expr: sum(increase(jurat_model_cost_dollars_total[1h])) > 50
        labels: {severity: warning}
        annotations:
          summary: "Model calls cost over 50 dollars in the last hour."
