{{- if .Values.keda.enabled }}
{{- $endpoint := .Values.keda.monitoringEndpoint | default (ternary (print (include "jurat.natsDomain" $) ":8222") "" .Values.nats.bundled) }}
{{- range $name, $scale := pick .Values.keda "judge" "runner" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "jurat.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "jurat.name" $ }}-{{ $name }}}
  minReplicaCount: {{ $scale.min }}
  maxReplicaCount: {{ $scale.max }}
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ required "set keda.monitoringEndpoint" $endpoint | quote }}
        account: {{ quote $.Values.keda.account }}
        stream: JURAT_EVENTS
        consumer: {{ $name }}
        lagThreshold: {{ int $scale.queueLength | quote }}
{{- end }}
{{- end }}
