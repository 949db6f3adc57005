{{- /* No hook: one before the install would lack the servers, and one after it would wait for services that wait for it. */}}
{{- $pod := include "jurat.pod" (list $ "provision") }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each release gets a new one.
  name: {{ include "jurat.name" $ }}-provision-{{ print .Release.Revision $pod | sha256sum | trunc 8 }}
  labels: {{ include "jurat.labels" (list $ "provision") }}
spec:
  backoffLimit: 20
  template: {{- $pod | nindent 4 }}
