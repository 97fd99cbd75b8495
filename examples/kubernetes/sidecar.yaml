# de-monitor beside an agent. They share the pod's loopback, so no token is needed.
apiVersion: v1
kind: Pod
metadata: { name: agent }
spec:
  securityContext: { fsGroup: 7065 }
  initContainers:
    - name: de-monitor
      image: registry.example.com/de-monitor:0.1.0
      imagePullPolicy: IfNotPresent
      restartPolicy: Always
      args: [serve, --listen, "127.0.0.1:7065"]
      volumeMounts: [{ name: sessions, mountPath: /data }]
  containers:
    - name: agent
      image: registry.example.com/your-agent:1.0.0
      env: [{ name: DE_MONITOR_AUTOSTART, value: "0" }]
  volumes: [{ name: sessions, emptyDir: {} }]
