# For `promtool test rules`. Each fault begins after five quiet minutes.
rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="de-monitor"}', values: "1x5 0x9" }
    alert_rule_test:
      - { alertname: DeMonitorDown, eval_time: 4m, exp_alerts: [] }
      - alertname: DeMonitorDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: critical, job: de-monitor }
            exp_annotations: { summary: "de-monitor does not answer, so the agents that use it are not watched." }
  - interval: 1m
    input_series:
      - { series: 'de_monitor_store_up', values: "1x5 0x9" }
    alert_rule_test:
      - { alertname: DeMonitorStoreFailing, eval_time: 4m, exp_alerts: [] }
      - alertname: DeMonitorStoreFailing
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "de-monitor cannot save sessions. /healthz gives the cause." }
  - interval: 1m
    input_series:
      - { series: 'de_monitor_dropped_total{where="store"}', values: "0x5 3x9" }
      - { series: 'de_monitor_dropped_total{where="stream"}', values: "0+1x15" }
    alert_rule_test:
      - { alertname: DeMonitorDroppingData, eval_time: 4m, exp_alerts: [] }
      - alertname: DeMonitorDroppingData
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: warning, where: store }
            exp_annotations: { summary: "de-monitor has dropped data (store). Its log gives the cause." }
  - interval: 1m
    input_series:
      - { series: 'de_monitor_request_duration_seconds_bucket{le="0.1024"}', values: "0+9x5 45x20" }
      - { series: 'de_monitor_request_duration_seconds_bucket{le="0.4096"}', values: "0+9x26" }
      - { series: 'de_monitor_request_duration_seconds_bucket{le="+Inf"}', values: "0+9x26" }
    alert_rule_test:
      - { alertname: DeMonitorSlow, eval_time: 4m, exp_alerts: [] }
      - alertname: DeMonitorSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "de-monitor answers so slowly that hooks may give up." }
  - interval: 1m
    input_series:
      - { series: 'de_monitor_sessions{status="stalled"}', values: "0x5 2x20" }
    alert_rule_test:
      - { alertname: AgentsStalled, eval_time: 4m, exp_alerts: [] }
      - alertname: AgentsStalled
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Agent sessions have been stalled for 15 minutes." }
  - interval: 1m
    input_series:
      - { series: 'de_monitor_alerts_total{kind="stop_ignored"}', values: "0x5 1x9" }
      - { series: 'de_monitor_alerts_total{kind="stop"}', values: "0+1x15" }
    alert_rule_test:
      - { alertname: AgentsNeedAPerson, eval_time: 4m, exp_alerts: [] }
      - alertname: AgentsNeedAPerson
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: warning, kind: stop_ignored }
            exp_annotations: { summary: "An agent raised stop_ignored. The dashboard shows which." }
