# For `promtool test rules`: each case lists all the alerts that fire.
rule_files: [../chart/monitoring/alerts.yaml]
tests:
  - name: a busy replica, with a little of every trouble
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_requests_total{outcome="ok"}', values: 0+1000x40}
      - {series: 'tenon_requests_total{outcome="invalid"}', values: 0+500x40}
      - {series: 'tenon_requests_total{outcome="error"}', values: 0+10x40}
      - {series: 'tenon_requests_total{outcome="overloaded"}', values: 0+5x40}
      - {series: 'tenon_sequences_running', values: 9+0x40}
      - {series: 'tenon_sequences_waiting', values: 3+0x40}
      - {series: 'tenon_steps_total', values: 0+600x40}
      - {series: 'tenon_sequences_total', values: 0+1000x40}
      - {series: 'tenon_preemptions_total', values: 0+20x40}
      - {series: 'tenon_time_to_first_token_seconds_bucket{le="5"}', values: 0+950x40}
      - {series: 'tenon_time_to_first_token_seconds_bucket{le="10"}', values: 0+1000x40}
      - {series: 'tenon_time_to_first_token_seconds_bucket{le="+Inf"}', values: 0+1000x40}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: an idle replica, beside one that loads
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'up{job="tenon", instance="b"}', values: 0+0x40}
      - {series: 'tenon_requests_total{outcome="ok"}', values: 7+0x40}
      - {series: 'tenon_requests_total{outcome="error"}', values: 7+0x40}
      - {series: 'tenon_sequences_running', values: 0+0x40}
      - {series: 'tenon_sequences_waiting', values: 0+0x40}
      - {series: 'tenon_steps_total', values: 7+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: one replica of two stays down
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'up{job="tenon", instance="b"}', values: 0+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TenonReplicaDown"}', value: 1}

  - name: all replicas are down
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 0+0x40}
      - {series: 'up{job="tenon", instance="b"}', values: 0+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TenonDown"}', value: 1}

  - name: all pods are gone
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1 1 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TenonDown"}', value: 1}

  - name: requests fail
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_requests_total{outcome="ok"}', values: 0+90x40}
      - {series: 'tenon_requests_total{outcome="unavailable"}', values: 0+10x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TenonFailing"}', value: 1}

  - name: the queue is full
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_requests_total{outcome="ok"}', values: 0+90x40}
      - {series: 'tenon_requests_total{outcome="overloaded"}', values: 0+10x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TenonOverloaded"}', value: 1}

  - name: there are too many connections
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_requests_total{outcome="ok"}', values: 0+90x40}
      - {series: 'tenon_requests_total{outcome="overloaded"}', values: 0+0x40}
      - {series: 'tenon_http_refusals_total{code="429"}', values: 0+10x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TenonOverloaded"}', value: 1}

  - name: a step hangs
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_sequences_running', values: 2+0x40}
      - {series: 'tenon_sequences_waiting', values: 0+0x40}
      - {series: 'tenon_steps_total', values: 7+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TenonStalled"}', value: 1}

  - name: first tokens are late
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_time_to_first_token_seconds_bucket{le="5"}', values: 0+80x40}
      - {series: 'tenon_time_to_first_token_seconds_bucket{le="10"}', values: 0+100x40}
      - {series: 'tenon_time_to_first_token_seconds_bucket{le="+Inf"}', values: 0+100x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TenonSlowFirstToken"}', value: 1}

  - name: the KV cache is short
    interval: 1m
    input_series:
      - {series: 'up{job="tenon", instance="a"}', values: 1+0x40}
      - {series: 'tenon_sequences_total', values: 0+100x40}
      - {series: 'tenon_preemptions_total', values: 0+20x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TenonPreempting"}', value: 1}
