{{/* Takes a user id. */}}
{{- define "jurat.restrictedPod" -}}
enableServiceLinks: false  # They would set variables that begin with JURAT_.
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "jurat.restrictedContainer" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* The rest take the root and a service, or "provision". */}}
{{- define "jurat.settingsOf" -}}
{{- $values := (first .).Values }}
{{- mergeOverwrite (dict "env" (deepCopy $values.env)) (deepCopy $values.defaults) (get $values.services (last .) | default dict) | toJson }}
{{- end }}

{{- define "jurat.pod" -}}
{{- $root := first . }}
{{- $name := last . }}
{{- $values := $root.Values }}
{{- $own := include "jurat.settingsOf" . | fromJson }}
{{- $sandboxed := and $values.sandbox.enabled (eq $name "runner") }}
{{- $files := include "jurat.natsFiles" . }}
{{- $companyCa := include "jurat.companyCa" $root }}
metadata:
  {{- /* The chart's own labels win, since its selectors need them. */}}
  labels: {{ merge (include "jurat.labels" . | fromYaml) ($own.podLabels | default dict) | toJson }}
  {{- /* The job has no port to scrape. */}}
  annotations: {{ eq $name "provision" | ternary (omit $own.podAnnotations "prometheus.io/scrape" "prometheus.io/port") $own.podAnnotations | toJson }}
spec:
  serviceAccountName: {{ include "jurat.accountName" . | quote }}
  automountServiceAccountToken: {{ and (eq $name "runner") ($values.containers).enabled | default false }}
  {{- include "jurat.restrictedPod" 10001 | nindent 2 }}
  {{- if eq $name "provision" }}
  restartPolicy: OnFailure
  {{- else }}
  terminationGracePeriodSeconds: {{ add $values.grace 15 }}
  {{- include "jurat.spread" . | nindent 2 }}
  {{- end }}
  {{- if $sandboxed }}
  hostUsers: false
  {{- end }}
  {{- with $own.runtimeClassName }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  {{- if $companyCa }}
  initContainers:
    - {{- include "jurat.addCompanyCa" . | nindent 6 }}
  {{- end }}
  containers:
    - name: {{ $name }}
      image: {{ include "jurat.image" $root }}
      {{- if eq $name "provision" }}
      args: [provision]
      {{- else }}
      args: [serve, {{ $name }}]
      ports:
        - {name: ops, containerPort: 9090}
        {{- if eq $name "api" }}
        - {name: http, containerPort: 8420}
      lifecycle: {preStop: {sleep: {seconds: 5}}}  # Requests still come until every proxy has heard of the end.
        {{- end }}
      startupProbe: {httpGet: {path: /healthz, port: ops}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 90}
      livenessProbe: {httpGet: {path: /healthz, port: ops}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
      readinessProbe: {httpGet: {path: /readyz, port: ops}, periodSeconds: 5, timeoutSeconds: 5}
      {{- end }}
      resources: {{ toJson $own.resources }}
      securityContext:
        {{- include "jurat.restrictedContainer" . | nindent 8 }}
        {{- if $sandboxed }}
        procMount: Unmasked
        seccompProfile: {{ toJson $values.sandbox.seccompProfile }}
        appArmorProfile: {{ toJson $values.sandbox.appArmorProfile }}
        {{- end }}
      {{- include "jurat.environment" . | nindent 6 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $files }}
        - {name: nats, mountPath: /var/run/nats, readOnly: true}
        {{- end }}
        {{- if $companyCa }}
        - {name: authorities, subPath: all.crt, mountPath: {{ include "jurat.authorities" . }}, readOnly: true}
        {{- end }}
        {{- range $own.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {sizeLimit: {{ $own.scratch }}}}
    {{- if $files }}
    - name: nats
      projected:
        defaultMode: 288  # 0440
        sources: {{- $files | nindent 10 }}
    {{- end }}
    {{- if $companyCa }}
    - {name: company-ca, {{ $companyCa }}}
    - {name: authorities, emptyDir: {}}
    {{- end }}
    {{- range $own.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- define "jurat.natsFiles" -}}
{{- $nats := (first .).Values.nats }}
{{- with ternary (include "jurat.natsTls" (first .)) $nats.existing.caSecret $nats.bundled }}
- secret: {name: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
{{- end }}
{{- if not $nats.bundled }}
{{- with $nats.existing.certificateSecret }}
- secret: {name: {{ quote . }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
{{- end }}
{{- with $nats.existing.credentialsSecret }}
- secret: {name: {{ quote . }}, items: [{key: {{ last $ }}, path: user.creds}]}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a server's values. */}}
{{- define "jurat.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .storageClass }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources: {requests: {storage: {{ .storage }}}}
{{- end }}
