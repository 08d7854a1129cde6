# A Prometheus rule file. It expects the replicas to be scraped as the job "tenon".
groups:
  - name: tenon
    rules:
      - alert: TenonDown
        expr: max by (namespace, release) (up{job="tenon"}) == 0 or absent(up{job="tenon"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica can be scraped
          description: All are down or still loading, or Prometheus lacks the API key.

      - alert: TenonFailing
        expr: |
          sum by (namespace, model_name) (rate(tenon_requests_total{outcome=~"error|unavailable|timeout"}[5m]))
            / sum by (namespace, model_name) (rate(tenon_requests_total[5m])) > 0.05
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model_name }} fail"
          description: The server is at fault, not the requests. /health and the log give the cause.

      - alert: TenonStalled
        expr: tenon_sequences_running + tenon_sequences_waiting > 0 and rate(tenon_steps_total[2m]) == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has work, but finishes no step"
          description: Its device may hang. Restart the replica.

      - alert: TenonReplicaDown
        expr: up{job="tenon"} == 0
        # A replica opens its port only when its model is loaded.
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: It is down, or fails to load its model. Read its log.

      - alert: TenonOverloaded
        expr: |
          sum by (namespace, model_name) (rate(tenon_requests_total{outcome="overloaded"}[5m])
              or rate(tenon_http_refusals_total{code="429"}[5m]))
            / sum by (namespace, model_name) (rate(tenon_requests_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of the requests to {{ $labels.model_name }} get 429"
          description: The queue is full, or there are too many connections. Add replicas.

      - alert: TenonSlowFirstToken
        expr: |
          histogram_quantile(0.9,
            sum by (namespace, model_name, le) (rate(tenon_time_to_first_token_seconds_bucket[5m]))) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "A tenth of the first tokens of {{ $labels.model_name }} take over 5 s"
          description: If sequences are waiting, add replicas. Otherwise the prompts are long for the device.

      - alert: TenonPreempting
        expr: |
          sum by (namespace, model_name) (rate(tenon_preemptions_total[5m]))
            / sum by (namespace, model_name) (rate(tenon_sequences_total[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.model_name }} is short of KV cache"
          description: Sequences lose their pages and are computed again. Raise --memory or add replicas.
