{{- if .Values.nats.bundled }}
{{- $it := list $ "nats" }}
{{- $name := print (include "jurat.name" $) "-nats" }}
{{- $config := include "jurat.natsConfig" $ }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "jurat.metadata" $it | nindent 2 }}
data:
  nats.conf: | {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "jurat.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # The servers must find each other to become ready.
  selector: {{ include "jurat.labels" $it }}
  ports: [{name: nats, port: 4222}, {name: routes, port: 6222}, {name: monitor, port: 8222}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "jurat.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ .Values.nats.replicas }}
  podManagementPolicy: Parallel
  selector: {matchLabels: {{ include "jurat.labels" $it }}}
  template:
    metadata:
      labels: {{ include "jurat.labels" $it }}
      annotations: {checksum/config: {{ sha256sum $config | quote }}}
    spec:
      automountServiceAccountToken: false
      {{- include "jurat.restrictedPod" 10001 | nindent 6 }}
      {{- include "jurat.spread" $it | nindent 6 }}
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      containers:
        - name: nats
          image: {{ .Values.nats.image }}
          args: [--config, /etc/nats/nats.conf]
          ports:
            - {name: nats, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: ADDRESS, value: '"$(POD).{{ include "jurat.natsDomain" $ }}"'}
            {{- range concat (keys .Values.services | sortAlpha) (list "operator" "provision" "route") }}
            - {name: NATS_{{ upper . }}, valueFrom: {{ include "jurat.secret" (list $ (print "nats-" .)) }}}
            {{- end }}
            {{- range $n, $login := .Values.nats.logins }}
            - {name: NATS_LOGIN_{{ $n }}, valueFrom: {{ include "jurat.secret" (list $ (include "jurat.loginKey" .)) }}}
            {{- end }}
            - name: ROUTES
              value: {{ include "jurat.natsUrls" (list $ "tls://route:$(NATS_ROUTE)@" 6222) | splitList "," | toJson | quote }}
          # A rolling update moves on only when this server's streams have caught up.
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 360}
          readinessProbe: {httpGet: {path: "/healthz?js-server-only=true", port: monitor}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}, periodSeconds: 30, timeoutSeconds: 5}
          resources: {{ toJson .Values.nats.resources }}
          securityContext: {{- include "jurat.restrictedContainer" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: tls, mountPath: /etc/nats-tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tls, secret: {secretName: {{ include "jurat.natsTls" $ | quote }}, defaultMode: 288}}
  {{- include "jurat.claim" .Values.nats | nindent 2 }}
{{- end }}
