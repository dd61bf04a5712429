# Prometheus alert rules. docs/reference/operations.md says what to do about each.
groups:
  - name: onceguard
    rules:
      - alert: OnceguardStoreDown
        expr: onceguard_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The gateway cannot reach its store.

      # A full store answers the probe, but takes no new claims.
      - alert: OnceguardStoreFailing
        expr: increase(onceguard_store_errors_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Store commands keep failing.

      - alert: OnceguardStoreSlow
        expr: histogram_quantile(0.99, rate(onceguard_store_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One store command in a hundred takes over 250 ms.

      # Every gateway of a store counts the same records.
      - alert: OnceguardUnknownOutcomes
        expr: max by (job, route) (onceguard_unknown_records) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Work on {{ $labels.route }} may have happened, and its keys are held.

      - alert: OnceguardMayHaveRunTwice
        expr: >-
          increase(onceguard_leases_lost_total[15m]) > 0
          or increase(onceguard_local_conflicts_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Work went on without its record. The log names the records.

      - alert: OnceguardStoreEmptied
        expr: onceguard_store_emptied == 1
        labels: {severity: critical}
        annotations:
          summary: The store has lost its records, so retries of earlier requests run again.

      - alert: OnceguardEndingsDropped
        expr: increase(onceguard_endings_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Finished work was not recorded, and will be held as unknown.

      - alert: OnceguardDegraded
        expr: increase(onceguard_degraded_requests_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests on {{ $labels.route }} run without the shared store.

      - alert: OnceguardUnguardedWrites
        expr: sum by (job, service) (increase(onceguard_unguarded_writes_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Writes that have no route, and are not listed under `unguarded`, are succeeding.

      - alert: OnceguardKeylessRequests
        expr: sum by (job, route) (increase(onceguard_keyless_requests_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests on {{ $labels.route }} have no key, so they pass unguarded.

      - alert: OnceguardRefusingClients
        expr: >-
          sum by (job, route) (rate(onceguard_requests_total{outcome=~"key_.*|token_invalid|too_large"}[5m]))
          / sum by (job, route) (rate(onceguard_requests_total[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests on {{ $labels.route }} have a bad key, token or size.
