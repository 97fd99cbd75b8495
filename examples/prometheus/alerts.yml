# Alert rules for de-monitor. They assume that its scrape job is called de-monitor.
groups:
  - name: de-monitor
    rules:
      - alert: DeMonitorDown
        expr: up{job="de-monitor"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "de-monitor does not answer, so the agents that use it are not watched."
      - alert: DeMonitorStoreFailing
        expr: de_monitor_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "de-monitor cannot save sessions. /healthz gives the cause."
      - alert: DeMonitorDroppingData
        expr: sum by (where) (increase(de_monitor_dropped_total{where!~"connection|stream"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "de-monitor has dropped data ({{ $labels.where }}). Its log gives the cause."
      - alert: DeMonitorSlow
        # A hook gives up at 300 ms.
        expr: histogram_quantile(0.99, sum by (le) (rate(de_monitor_request_duration_seconds_bucket[5m]))) > 0.15
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "de-monitor answers so slowly that hooks may give up."
      - alert: AgentsStalled
        # Every replica reports the whole store.
        expr: max(de_monitor_sessions{status="stalled"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Agent sessions have been stalled for 15 minutes."
      - alert: AgentsNeedAPerson
        expr: sum by (kind) (increase(de_monitor_alerts_total{kind=~"stop_ignored|keeps_failing|settings_edited"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "An agent raised {{ $labels.kind }}. The dashboard shows which."
