# For `promtool test rules`.
rule_files: [../../etc/alerts.yaml]
tests:
  - name: two healthy schedulers, whose figures would alarm if they were added up
    interval: 1m
    input_series:
      - {series: 'up{job="scheduler", instance="a"}', values: 1x60}
      - {series: 'scheduler_database_up{instance="a"}', values: 1x60}
      - {series: 'scheduler_bus_up{instance="a"}', values: 1x60}
      - {series: 'scheduler_queue_messages{instance="a"}', values: 3000x60}
      - {series: 'scheduler_queue_messages{instance="b"}', values: 3000x60}
      - {series: scheduler_outbox_lag_seconds, values: 0+60x60}  # A static host's casts.
      - {series: scheduler_late_hosts, values: 0x60}
      - {series: 'scheduler_decision_seconds_bucket{le="0.1"}', values: 0+100x60}
      - {series: 'scheduler_decision_seconds_bucket{le="+Inf"}', values: 0+100x60}
      - {series: 'scheduler_decisions_total{outcome="placed", kind="instance"}', values: 0+95x60}
      - {series: 'scheduler_decisions_total{outcome="refused", kind="instance", cause="vcpus"}', values: 0+5x60}
      - {series: scheduler_set_aside_total, values: 3x60}
      - {series: scheduler_failed_runs_total, values: 2x60}
      - {series: 'scheduler_runs{goal="maintenance", state="paused"}', values: 1x60}
      - {series: 'scheduler_run_idle_seconds{goal="maintenance", state="paused"}', values: 0+30x60}
      - {series: 'scheduler_run_idle_seconds{goal="drain", state="running"}', values: 0+60x60}
      - {series: 'scheduler_hosts{topic="compute", state="up"}', values: 99x60}
      - {series: 'scheduler_hosts{topic="compute", state="down"}', values: 1x60}
      - {series: 'scheduler_hosts{topic="volume", state="up"}', values: 0x60}
      - {series: 'scheduler_hosts{topic="volume", state="down"}', values: 0x60}
      - {series: 'scheduler_resource_free{topic="compute", resource="vcpus"}', values: 30x60}
      - {series: 'scheduler_resource_capacity{topic="compute", resource="vcpus"}', values: 100x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}

  - name: everything wrong at once
    interval: 1m
    input_series:
      - {series: 'up{job="scheduler"}', values: 0x60}
      - {series: scheduler_database_up, values: 1x60}
      - {series: scheduler_bus_up, values: 0x60}
      - {series: scheduler_queue_messages, values: 9000x60}
      - {series: scheduler_late_hosts, values: 1x60}
      - {series: 'scheduler_decision_seconds_bucket{le="1.0"}', values: 0+90x60}
      - {series: 'scheduler_decision_seconds_bucket{le="2.5"}', values: 0+100x60}
      - {series: 'scheduler_decision_seconds_bucket{le="+Inf"}', values: 0+100x60}
      - {series: 'scheduler_decisions_total{outcome="placed", kind="instance"}', values: 0+80x60}
      - {series: 'scheduler_decisions_total{outcome="refused", kind="instance", cause="vcpus"}', values: 0+20x60}
      - {series: scheduler_set_aside_total, values: 0+1x60}
      - {series: scheduler_failed_runs_total, values: 0x20 1x40}
      - {series: scheduler_mirror_age_seconds, values: 0+60x60}
      - {series: 'scheduler_runs{goal="recover", state="paused"}', values: 1x60}
      - {series: 'scheduler_run_idle_seconds{goal="recover", state="paused"}', values: 0+60x60}
      - {series: 'scheduler_run_idle_seconds{goal="drain", state="running"}', values: 9000+60x60}
      - {series: 'scheduler_hosts{topic="compute", state="up"}', values: 90x60}
      - {series: 'scheduler_hosts{topic="compute", state="down"}', values: 10x60}
      - {series: 'scheduler_resource_free{topic="compute", resource="vcpus"}', values: 5x60}
      - {series: 'scheduler_resource_capacity{topic="compute", resource="vcpus"}', values: 100x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="SchedulerUnreachable"}', value: 1}
          - {labels: '{alertname="SchedulerNotReady"}', value: 1}
          - {labels: '{alertname="SchedulerFallingBehind"}', value: 1}
          - {labels: '{alertname="SchedulerSlow"}', value: 1}
          - {labels: '{alertname="SchedulerRefusingMany"}', value: 1}
          - {labels: '{alertname="SchedulerCastsUndelivered"}', value: 1}
          - {labels: '{alertname="SchedulerMessagesSetAside"}', value: 1}
          - {labels: '{alertname="SchedulerHostsDown"}', value: 1}
          - {labels: '{alertname="SchedulerRunFailed"}', value: 1}
          - {labels: '{alertname="SchedulerRunPaused"}', value: 1}
          - {labels: '{alertname="SchedulerRunStalled"}', value: 1}
          - {labels: '{alertname="SchedulerRecoveryPaused"}', value: 1}
          - {labels: '{alertname="SchedulerCapacityLow"}', value: 1}
          - {labels: '{alertname="SchedulerMirrorStale"}', value: 1}
