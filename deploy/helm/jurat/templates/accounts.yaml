{{- range $name := append (keys .Values.services | sortAlpha) "provision" }}
{{- $account := (include "jurat.settingsOf" (list $ $name) | fromJson).serviceAccount | default dict }}
{{- if not $account.name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "jurat.metadata" (list $ $name) | nindent 2 }}
  annotations: {{ $account.annotations | default dict | toJson }}
automountServiceAccountToken: false
{{- end }}
{{- end }}
