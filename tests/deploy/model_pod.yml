apiVersion: apps/v1
kind: Deployment
metadata: {name: model}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: model}}
  template:
    metadata: {labels: {app.kubernetes.io/name: model}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: model
          image: $IMAGE
          workingDir: /model
          command: [python3, model_pod.py]
          readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 2}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: model, mountPath: /model}]
      volumes: [{name: model, configMap: {name: model}}]
---
apiVersion: v1
kind: Service
metadata: {name: model}
spec:
  selector: {app.kubernetes.io/name: model}
  ports: [{name: http, port: 8000}, {name: https, port: 8443}]
