# Two replicas on Redis. Give agents DE_MONITOR_URL=http://de-monitor:7065 and a token.
#
# The secret has the configuration, with `token` or `tokens`:
#   kubectl create secret generic de-monitor --from-file=config.toml=team.toml --from-literal=store=redis://...
apiVersion: apps/v1
kind: Deployment
metadata: { name: de-monitor }
spec:
  replicas: 2
  # Replicas of two stored formats must never share a Redis.
  strategy: { type: Recreate }
  selector: { matchLabels: { app: de-monitor } }
  template:
    metadata: { labels: { app: de-monitor } }
    spec:
      # The Service's own variables would begin with DE_MONITOR_ too.
      enableServiceLinks: false
      containers:
        - name: de-monitor
          image: registry.example.com/de-monitor:0.1.0
          imagePullPolicy: IfNotPresent
          args: [serve, --config, /etc/de-monitor/config.toml]
          env:
            - name: DE_MONITOR_STORE
              valueFrom: { secretKeyRef: { name: de-monitor, key: store } }
          volumeMounts: [{ name: config, mountPath: /etc/de-monitor, readOnly: true }]
          readinessProbe: { httpGet: { path: /healthz, port: 7065 } }
      volumes:
        - name: config
          secret: { secretName: de-monitor, items: [{ key: config.toml, path: config.toml }] }
---
apiVersion: v1
kind: Service
metadata: { name: de-monitor }
spec:
  selector: { app: de-monitor }
  ports: [{ port: 7065 }]
