{{- define "jurat.natsConfig" -}}
{{- $rights := .Files.Get "files/rights.json" | fromJson }}
{{- $accounts := dict "JURAT" $rights.account }}
{{- range $n, $login := .Values.nats.logins }}
{{- /* In a subject, a name's dots become tildes. */}}
{{- $token := replace "." "~" .name }}
{{- $account := get $rights.outsiders .role | toJson | replace ".who\"" (printf ".%s\"" $token) | fromJson }}
{{- $_ := mergeOverwrite (first $account.users) (dict "user" (printf "%s-%s" .role .name) "password" (printf "$NATS_LOGIN_%d" $n)) }}
{{- $_ = set $accounts (printf "%s-%s" .role $token) $account }}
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
