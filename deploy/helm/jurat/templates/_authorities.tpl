{{/* The system's list of certificate authorities. With a company's own, a longer list is mounted over it. */}}
{{- define "jurat.authorities" -}}
/etc/ssl/certs/ca-certificates.crt
{{- end }}

{{/* Takes the root. Empty without a company CA. */}}
{{- define "jurat.companyCa" -}}
{{- with .Values.companyCa }}
{{- if and .configMap .secret }}{{ fail "set companyCa.configMap or companyCa.secret, not both" }}{{ end }}
{{- if .configMap -}}
configMap: {name: {{ quote .configMap }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
{{- else if .secret -}}
secret: {secretName: {{ quote .secret }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
{{- end }}
{{- end }}
{{- end }}

{{/* An init container that writes the longer list. Takes the root and a service, or "provision". */}}
{{- define "jurat.addCompanyCa" -}}
name: company-ca
image: {{ include "jurat.image" (first .) }}
command:
  - python3
  - -c
  - |
    import pathlib, ssl, sys
    try:
        ssl.create_default_context(cafile="/company-ca/ca.crt")
    except ssl.SSLError:
        sys.exit("companyCa: its key must hold certificates in the PEM format")
    lists = [pathlib.Path(path).read_bytes() for path in ("{{ include "jurat.authorities" . }}", "/company-ca/ca.crt")]
    pathlib.Path("/authorities/all.crt").write_bytes(b"\n".join(lists))
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson (include "jurat.settingsOf" . | fromJson).resources }}
securityContext: {{- include "jurat.restrictedContainer" . | nindent 2 }}
volumeMounts:
  - {name: company-ca, mountPath: /company-ca, readOnly: true}
  - {name: authorities, mountPath: /authorities}
{{- end }}
