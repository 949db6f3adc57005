{{- /* What the cluster holds already is kept. Like the volumes, it outlasts an uninstall. */}}
{{- if not .Values.secrets.existing }}
{{- $held := (lookup "v1" "Secret" .Release.Namespace (include "jurat.secretName" $)).data | default dict }}
{{- $keys := list "first-key" "webhook-key" "postgres" "nats-route" "nats-provision" "nats-operator" }}
{{- range $name, $_ := .Values.services }}{{ $keys = append $keys (print "nats-" $name) }}{{ end }}
{{- range .Values.nats.logins }}{{ $keys = append $keys (include "jurat.loginKey" .) }}{{ end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "jurat.metadata" (list $ "secrets") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- /* NATS would read a password that begins with a digit as a number. */}}
  {{- range $keys }}
  {{ . }}: {{ get $held . | default (print "jurat_" (randAlphaNum 43) | b64enc) }}
  {{- end }}
{{- end }}
{{- if and .Values.nats.bundled (not .Values.nats.tlsSecret) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "jurat.metadata" (list $ "nats-tls") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
{{- with (lookup "v1" "Secret" .Release.Namespace (include "jurat.natsTls" $)).data }}
data: {{ toJson . }}
{{- else }}
{{- $domain := include "jurat.natsDomain" $ }}
{{- $authority := genCA "Jurat NATS authority" 3650 }}
{{- $server := genSignedCert "Jurat NATS" (list "127.0.0.1") (list $domain (print "*." $domain) "localhost") 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $server.Cert }}
  tls.key: {{ b64enc $server.Key }}
{{- end }}
{{- end }}
