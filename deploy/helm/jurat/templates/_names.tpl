{{/* Short enough for the labels that a StatefulSet and a Job derive from it. */}}
{{- define "jurat.name" -}}
{{- $name := ternary .Release.Name (printf "%s-jurat" .Release.Name) (contains "jurat" .Release.Name) }}
{{- if gt (len $name) 40 }}{{ fail "the release's name is too long: use at most 34 characters" }}{{ end }}
{{- $name }}
{{- end }}

{{/* Takes the root and a component, as do the next two. */}}
{{- define "jurat.labels" -}}
{app.kubernetes.io/name: jurat, app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}, app.kubernetes.io/component: {{ last . }}}
{{- end }}

{{- define "jurat.metadata" -}}
name: {{ include "jurat.name" (first .) }}-{{ last . }}
labels: {{ include "jurat.labels" . }}
{{- end }}

{{- define "jurat.spread" -}}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector: {matchLabels: {{ include "jurat.labels" $ }}}
  {{- end }}
{{- end }}

{{- define "jurat.secretName" -}}
{{ .Values.secrets.existing | default (printf "%s-secrets" (include "jurat.name" .)) }}
{{- end }}

{{/* Takes the root and a key. */}}
{{- define "jurat.secret" -}}
{secretKeyRef: {name: {{ include "jurat.secretName" (first .) | quote }}, key: {{ last . | quote }}}}
{{- end }}

{{- define "jurat.natsTls" -}}
{{ .Values.nats.tlsSecret | default (printf "%s-nats-tls" (include "jurat.name" .)) }}
{{- end }}

{{- define "jurat.natsDomain" -}}
{{ include "jurat.name" . }}-nats.{{ .Release.Namespace }}.svc
{{- end }}

{{/* Takes the root, what precedes each server's name, and the port. */}}
{{- define "jurat.natsUrls" -}}
{{- $root := first . }}
{{- range $n := until (int $root.Values.nats.replicas) }}
{{- if $n }},{{ end }}{{ index $ 1 }}{{ include "jurat.name" $root }}-nats-{{ $n }}.{{ include "jurat.natsDomain" $root }}:{{ last $ }}
{{- end }}
{{- end }}

{{- define "jurat.image" -}}
{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes the root and a service, or "provision". */}}
{{- define "jurat.accountName" -}}
{{ ((include "jurat.settingsOf" . | fromJson).serviceAccount).name | default (printf "%s-%s" (include "jurat.name" (first .)) (last .)) }}
{{- end }}

{{- define "jurat.attemptsNamespace" -}}
{{ .Values.containers.namespace | default (printf "%s-attempts" .Release.Namespace) }}
{{- end }}
