# For `promtool test rules`. Nothing is wrong for 20 minutes, and then everything is.
rule_files: [../../packaging/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: onceguard_store_up, values: 1x20 0x30}
      - {series: onceguard_store_errors_total, values: 0x20 1+1x30}
      - {series: 'onceguard_store_latency_seconds_bucket{le="0.25"}', values: 0+100x20 2000x30}
      - {series: 'onceguard_store_latency_seconds_bucket{le="1"}', values: 0+100x51}
      - {series: 'onceguard_store_latency_seconds_bucket{le="+Inf"}', values: 0+100x51}
      - {series: 'onceguard_unknown_records{route="pay",instance="a"}', values: 0x20 1x30}
      - {series: 'onceguard_unknown_records{route="pay",instance="b"}', values: 0x20 1x30}
      - {series: 'onceguard_leases_lost_total{instance="a"}', values: 0x20 1+1x30}
      - {series: 'onceguard_local_conflicts_total{instance="b"}', values: 0x20 1+1x30}
      - {series: onceguard_endings_dropped_total, values: 0x20 1+1x30}
      - {series: 'onceguard_unguarded_writes_total{service=""}', values: 0x20 1x30}
      - {series: 'onceguard_keyless_requests_total{route="pay"}', values: 0x20 1x30}
      - {series: onceguard_degraded_requests_total, values: 0x20 1+1x30}
      - {series: 'onceguard_requests_total{route="pay",outcome="executed"}', values: 0+100x51}
      - {series: 'onceguard_requests_total{route="pay",outcome="duplicate"}', values: 0+50x51}
      - {series: 'onceguard_requests_total{route="pay",outcome="key_reused"}', values: 0x20 50+50x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="OnceguardStoreDown"}', value: 1}
          - {labels: '{alertname="OnceguardStoreFailing"}', value: 1}
          - {labels: '{alertname="OnceguardStoreSlow"}', value: 1}
          - {labels: '{alertname="OnceguardUnknownOutcomes"}', value: 1}
          - {labels: '{alertname="OnceguardMayHaveRunTwice"}', value: 2}
          - {labels: '{alertname="OnceguardEndingsDropped"}', value: 1}
          - {labels: '{alertname="OnceguardDegraded"}', value: 1}
          - {labels: '{alertname="OnceguardUnguardedWrites"}', value: 1}
          - {labels: '{alertname="OnceguardKeylessRequests"}', value: 1}
          - {labels: '{alertname="OnceguardRefusingClients"}', value: 1}
