{{- define "jurat.natsConfig" -}}
{{- $rights := .Files.Get "files/rights.json" | fromJson }}
{{- $accounts := dict "JURAT" $rights.account }}
{{- range $n, $login := .Values.nats.logins }}
{{- /* In a subject, a name's dots become tildes. */}}
{{- $token := replace "." "~" .name }}
{{- $project := .project | default "" }}
{{- $shapes := get $rights (ternary "outsiders" (ternary "outsidersOfDefault" "outsidersOfProject" (eq $project "default")) (empty $project)) }}
{{- $account := get $shapes .role | toJson | replace ".who\"" (printf ".%s\"" $token) | replace ".project.which." (printf ".project.%s." (replace "." "~" $project)) | fromJson }}
{{- $user := printf "%s-%s" .role .name }}
{{- if $project }}{{ $user = printf "%s+%s" $project $user }}{{ end }}
{{- $_ := mergeOverwrite (first $account.users) (dict "user" $user "password" (printf "$NATS_LOGIN_%d" $n)) }}
{{- $_ = set $accounts (replace "." "~" $user) $account }}
{{- end -}}
server_name: $POD
port: 4222
http_port: 8222
client_advertise: $ADDRESS
# By default an acknowledged event may stay in memory for two minutes.
jetstream {store_dir: "/data", sync_interval: always}
tls {cert_file: "/etc/nats-tls/tls.crt", key_file: "/etc/nats-tls/tls.key"}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: jurat
  port: 6222
  advertise: $ADDRESS
  routes: $ROUTES
  authorization {user: route, password: $NATS_ROUTE}
  tls {cert_file: "/etc/nats-tls/tls.crt", key_file: "/etc/nats-tls/tls.key", ca_file: "/etc/nats-tls/ca.crt"}
}
{{- end }}
{{- /* The server fills in a variable only where it stands without quotes. */}}
accounts: {{ regexReplaceAll "\"(\\$NATS_\\w+)\"" (toPrettyJson $accounts | replace "\\u003e" ">") "${1}" }}
{{- end }}

{{- define "jurat.loginKey" -}}
{{ with .project }}{{ . }}.{{ end }}login-{{ .role }}-{{ .name }}
{{- end }}
