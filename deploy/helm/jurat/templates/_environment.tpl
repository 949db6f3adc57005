{{/* Who gets which secret. Takes the root and a service, or "provision". */}}
{{- define "jurat.environment" -}}
{{- $root := first . }}
{{- $name := last . }}
{{- $values := $root.Values }}
{{- $nats := $values.nats }}
{{- $plain := dict "HOME" "/tmp" "JURAT_HOST" "0.0.0.0" "JURAT_OPS_PORT" 9090 "JURAT_GRACE" $values.grace }}
{{- $_ := set $plain "JURAT_NATS_REPLY_PREFIX" (get ($root.Files.Get "files/rights.json" | fromJson).replyPrefixes $name) }}
{{- $_ = set $plain "JURAT_NATS_PROVISION" (eq $name "provision") }}
{{- $_ = set $plain "JURAT_NATS_REPLICAS" $nats.replicas }}
{{- if or $nats.bundled $nats.existing.caSecret }}
{{- $_ = set $plain "JURAT_NATS_CA" "/var/run/nats/ca.crt" }}
{{- end }}
{{- if and (not $nats.bundled) $nats.existing.certificateSecret }}
{{- $_ = set $plain "JURAT_NATS_CERTIFICATE" "/var/run/nats/tls.crt" }}
{{- $_ = set $plain "JURAT_NATS_CERTIFICATE_KEY" "/var/run/nats/tls.key" }}
{{- end }}
{{- if and (not $nats.bundled) $nats.existing.credentialsSecret }}
{{- $_ = set $plain "JURAT_NATS_CREDENTIALS" "/var/run/nats/user.creds" }}
{{- end }}
{{- if and $values.judge (has $name (list "api" "importer" "scheduler")) }}
{{- $_ = set $plain "JURAT_JUDGE" $values.judge }}
{{- end }}
{{- if and $values.sandbox.enabled (eq $name "runner") }}
{{- $_ = set $plain "JURAT_PROGRAMS" "sandboxed" }}
{{- end }}
{{- if and ($values.containers).enabled (eq $name "runner") }}
{{- $_ = set $plain "JURAT_CONTAINERS" "kubernetes" }}
{{- $_ = set $plain "JURAT_POD_NAMESPACE" (include "jurat.attemptsNamespace" $root) }}
{{- $_ = set $plain "JURAT_RELAY_IMAGE" (include "jurat.image" $root) }}
{{- with $values.containers.runtimeClassName }}
{{- $_ = set $plain "JURAT_POD_RUNTIME_CLASS" . }}
{{- end }}
{{- with $values.containers.pullSecrets }}
{{- $_ = set $plain "JURAT_POD_PULL_SECRETS" (join "," .) }}
{{- end }}
{{- end }}
{{- if include "jurat.companyCa" $root }}
{{- /* For the libraries that bring a list of their own: httpx, requests, botocore and Node. */}}
{{- range list "SSL_CERT_FILE" "REQUESTS_CA_BUNDLE" "NODE_EXTRA_CA_CERTS" }}
{{- $_ = set $plain . (include "jurat.authorities" $root) }}
{{- end }}
{{- end -}}
env:
  {{- range $key, $value := mergeOverwrite $plain (include "jurat.settingsOf" . | fromJson).env }}
  - {name: {{ quote $key }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
  {{- end }}
  {{- if $nats.bundled }}
  - {name: NATS_PASSWORD, valueFrom: {{ include "jurat.secret" (list $root (print "nats-" $name)) }}}
  - name: JURAT_NATS_URL
    value: {{ include "jurat.natsUrls" (list $root (printf "tls://%s:$(NATS_PASSWORD)@" $name) 4222) }}
  {{- else }}
  - name: JURAT_NATS_URL
    valueFrom: {secretKeyRef: {name: {{ required "set nats.existing.urlSecret" $nats.existing.urlSecret | quote }}, key: {{ $name }}}}
  {{- end }}
  {{- if has $name (list "api" "projector" "provision") }}
  {{- if $values.postgres.bundled }}
  - {name: POSTGRES_PASSWORD, valueFrom: {{ include "jurat.secret" (list $root "postgres") }}}
  - name: JURAT_POSTGRES_URL
    value: postgresql://jurat:$(POSTGRES_PASSWORD)@{{ include "jurat.name" $root }}-postgres:5432/jurat
  {{- else }}
  {{- with $values.postgres.existing }}
  - name: JURAT_POSTGRES_URL
    valueFrom: {secretKeyRef: {name: {{ required "set postgres.existing.urlSecret" .urlSecret | quote }}, key: {{ quote .urlKey }}}}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- if has $name (list "api" "notifier") }}
  - {name: JURAT_WEBHOOK_KEY, valueFrom: {{ include "jurat.secret" (list $root "webhook-key") }}}
  {{- end }}
  {{- if eq $name "provision" }}
  - {name: JURAT_FIRST_KEY, valueFrom: {{ include "jurat.secret" (list $root "first-key") }}}
  {{- end }}
envFrom:
  {{- if and $values.secrets.models (has $name (list "importer" "judge" "runner")) }}
  - secretRef: {name: {{ quote $values.secrets.models }}}
  {{- end }}
  {{- if and $values.secrets.agents (has $name (list "api" "importer" "notifier" "runner")) }}
  - {prefix: JURAT_SECRET_, secretRef: {name: {{ quote $values.secrets.agents }}}}
  {{- end }}
{{- end }}
