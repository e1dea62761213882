# Example rules for Prometheus. List this file under rule_files, and name the scrape job "scheduler".
# Every scheduler on one database reports the same totals, so these take the max of instances, never the sum.
# Each runbook_url is a path in the source tree. docs/monitoring.md shows how to point them at your copy of the manual.
groups:
  - name: constraint-scheduler
    rules:
      - alert: SchedulerUnreachable
        expr: up{job="scheduler"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped: it is down, or the token is wrong."
          runbook_url: docs/runbooks.md#the-service-is-down-or-slow

      - alert: SchedulerNotReady
        expr: scheduler_database_up == 0 or scheduler_bus_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost its database or its broker. /readyz says which."
          runbook_url: docs/runbooks.md#the-service-is-down-or-slow

      - alert: SchedulerFallingBehind
        expr: max(scheduler_queue_messages) > 5000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} requests wait in the broker."
          runbook_url: docs/runbooks.md#the-service-is-down-or-slow

      - alert: SchedulerSlow
        expr: histogram_quantile(0.99, max by (le) (rate(scheduler_decision_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One decision in a hundred takes over a second.
          runbook_url: docs/runbooks.md#the-service-is-down-or-slow

      - alert: SchedulerRefusingMany
        expr: >-
          sum(max by (kind, cause) (rate(scheduler_decisions_total{outcome="refused"}[10m])))
          / sum(max by (outcome, kind, cause) (rate(scheduler_decisions_total[10m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are refused. The console shows why."
          runbook_url: docs/runbooks.md#the-cloud-is-full

      - alert: SchedulerCastsUndelivered
        expr: max(scheduler_late_hosts) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A host has not taken what was placed on it. Its agent is probably not running.
          runbook_url: docs/runbooks.md#casts-are-not-delivered

      - alert: SchedulerMessagesSetAside
        expr: max(increase(scheduler_set_aside_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Some casts could not be handled or delivered. `scheduler set-aside` lists them.
          runbook_url: docs/runbooks.md#casts-are-not-delivered

      - alert: SchedulerHostsDown
        expr: >-
          max by (topic) (scheduler_hosts{state="down"})
          / sum by (topic) (max by (topic, state) (scheduler_hosts)) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.topic }} hosts send no heartbeats."
          runbook_url: docs/runbooks.md#a-host-has-died

      - alert: SchedulerRunFailed
        expr: max(increase(scheduler_failed_runs_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A run has ended with something stuck. `scheduler run list` says which, and why.
          runbook_url: docs/runbooks.md#a-run-has-stopped

      - alert: SchedulerRunPaused
        expr: max(scheduler_run_idle_seconds{state="paused"}) > 1800
        labels: {severity: warning}
        annotations:
          summary: A run has been paused for over half an hour. `scheduler run list --active` says why.
          runbook_url: docs/runbooks.md#a-run-has-stopped

      - alert: SchedulerRunStalled
        expr: max(scheduler_run_idle_seconds{state="running"}) > 3 * 3600
        labels: {severity: warning}
        annotations:
          summary: A run has made no progress for three hours. `scheduler run list --active` says what it waits for.
          runbook_url: docs/runbooks.md#a-run-has-stopped

      - alert: SchedulerRecoveryPaused
        expr: max(scheduler_runs{goal="recover", state="paused"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Instances on a dead host wait for an operator. `scheduler run list --active` says why.
          runbook_url: docs/runbooks.md#a-run-has-stopped

      - alert: SchedulerCapacityLow
        expr: max by (topic, resource) (scheduler_resource_free / scheduler_resource_capacity) < 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of {{ $labels.resource }} is free on {{ $labels.topic }} hosts."
          runbook_url: docs/runbooks.md#the-cloud-is-full

      - alert: SchedulerMirrorStale
        expr: min(scheduler_mirror_age_seconds) > 600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The mirror of the OpenStack cloud is over ten minutes old. `scheduler openstack status` says why.
          runbook_url: docs/runbooks.md#the-mirror-is-stale
