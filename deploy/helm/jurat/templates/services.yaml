{{- range $name, $_ := .Values.services }}
{{- $it := list $ $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "jurat.metadata" $it | nindent 2 }}
spec:
  {{- if not (and $.Values.keda.enabled (has $name (list "judge" "runner"))) }}
  replicas: {{ (include "jurat.settingsOf" $it | fromJson).replicas }}
  {{- end }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}}
  selector: {matchLabels: {{ include "jurat.labels" $it }}}
  template: {{- include "jurat.pod" $it | nindent 4 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "jurat.metadata" (list $ "api") | nindent 2 }}
spec:
  selector: {{ include "jurat.labels" (list $ "api") }}
  ports: [{name: http, port: 8420, targetPort: http}]
