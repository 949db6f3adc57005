{{- range concat (keys .Values.services | sortAlpha) (ternary (list "nats") list .Values.nats.bundled) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "jurat.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if ne . "nats" }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector: {matchLabels: {{ include "jurat.labels" (list $ .) }}}
{{- end }}
