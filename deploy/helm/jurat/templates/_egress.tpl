{{- define "jurat.toDns" -}}
{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}
{{- end }}

{{/* Public addresses only: not the cluster, the private network or a cloud's metadata service. */}}
{{- define "jurat.toInternet" -}}
to:
  - ipBlock:
      cidr: 0.0.0.0/0
      except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
  - ipBlock: {cidr: "2000::/3"}
{{- end }}
