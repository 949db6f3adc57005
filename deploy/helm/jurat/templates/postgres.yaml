{{- if .Values.postgres.bundled }}
{{- $it := list $ "postgres" }}
apiVersion: v1
kind: Service
metadata: {{- include "jurat.metadata" $it | nindent 2 }}
spec:
  selector: {{ include "jurat.labels" $it }}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "jurat.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "jurat.name" $ }}-postgres
  replicas: 1
  selector: {matchLabels: {{ include "jurat.labels" $it }}}
  template:
    metadata:
      labels: {{ include "jurat.labels" $it }}
    spec:
      automountServiceAccountToken: false
      {{- include "jurat.restrictedPod" 999 | nindent 6 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      containers:
        - name: postgres
          image: {{ .Values.postgres.image }}
          ports: [{name: postgres, containerPort: 5432}]
          env:
            - {name: POSTGRES_USER, value: jurat}
            - {name: POSTGRES_PASSWORD, valueFrom: {{ include "jurat.secret" (list $ "postgres") }}}
          # Over TCP, because the image first starts a server on the socket alone, to set it up.
          readinessProbe: {exec: {command: [pg_isready, -h, 127.0.0.1, -U, jurat]}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson .Values.postgres.resources }}
          securityContext: {{- include "jurat.restrictedContainer" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
  {{- include "jurat.claim" .Values.postgres | nindent 2 }}
{{- end }}
