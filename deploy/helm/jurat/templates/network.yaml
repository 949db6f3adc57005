{{- define "jurat.policy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "jurat.metadata" . | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ include "jurat.labels" . }}}
  policyTypes: [Ingress, Egress]
{{- end }}

{{- define "jurat.peer" -}}
{podSelector: {matchLabels: {{ include "jurat.labels" . }}}}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $clients := append (keys .Values.services | sortAlpha) "provision" }}
{{- $databaseClients := list "api" "projector" "provision" }}
{{- $dns := include "jurat.toDns" $ }}
{{- range $name := $clients }}
---
{{ include "jurat.policy" (list $ $name) }}
  ingress:
    {{- if eq $name "api" }}
    - {ports: [{port: 8420}], from: {{ toJson $policy.apiFrom }}}
    {{- end }}
    {{- with $policy.metricsFrom }}
    - {ports: [{port: 9090}], from: {{ toJson . }}}
    {{- end }}
  egress:
    - {{ $dns }}
    {{- range $server, $port := ternary (dict "nats" 4222 "postgres" 5432) (dict "nats" 4222) (has $name $databaseClients) }}
    {{- if (get $.Values $server).bundled }}
    - {ports: [{port: {{ $port }}}], to: [{{ include "jurat.peer" (list $ $server) }}]}
    {{- else }}
    {{- range (get $.Values $server).existing.egress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- end }}
    {{- if has $name (list "api" "importer" "judge" "notifier" "runner" "scheduler") }}
    - {{- include "jurat.toInternet" $ | nindent 6 }}
    {{- end }}
    {{- if and ($.Values.containers).enabled (eq $name "runner") }}
    {{- range $.Values.containers.apiEgress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- range (include "jurat.settingsOf" (list $ $name) | fromJson).egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- if .Values.nats.bundled }}
---
{{ include "jurat.policy" (list $ "nats") }}
  ingress:
    - ports: [{port: 4222}]
      from:
        {{- range $clients }}
        - {{ include "jurat.peer" (list $ .) }}
        {{- end }}
        {{- range $policy.natsFrom }}
        - {{ toJson . }}
        {{- end }}
    - {ports: [{port: 6222}], from: [{{ include "jurat.peer" (list $ "nats") }}]}
    {{- if .Values.keda.enabled }}
    - ports: [{port: 8222}]
      from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote .Values.keda.namespace }}}}}]
    {{- end }}
  egress:
    - {{ $dns }}
    - {ports: [{port: 6222}], to: [{{ include "jurat.peer" (list $ "nats") }}]}
{{- end }}
{{- if .Values.postgres.bundled }}
---
{{ include "jurat.policy" (list $ "postgres") }}
  ingress:
    - ports: [{port: 5432}]
      from:
        {{- range $databaseClients }}
        - {{ include "jurat.peer" (list $ .) }}
        {{- end }}
{{- end }}
{{- end }}
