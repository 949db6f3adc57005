{{- /* The namespace in which the runner starts a pod for each attempt. */}}
{{- if (.Values.containers).enabled }}
{{- $containers := .Values.containers }}
{{- $namespace := include "jurat.attemptsNamespace" $ }}
{{- $account := include "jurat.accountName" (list $ "runner") }}
{{- if eq $namespace .Release.Namespace }}
{{- fail "containers.namespace must not be the release's: the runner could then enter every pod and read its secrets" }}
{{- end }}
{{- if eq $account "default" }}
{{- fail "with containers.enabled, the runner's serviceAccount.name must not be default: any pod could then start attempts" }}
{{- end }}
{{- if $containers.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels: {pod-security.kubernetes.io/enforce: restricted}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "jurat.metadata" (list $ "runner") | nindent 2 }}
  namespace: {{ quote $namespace }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "jurat.metadata" (list $ "runner") | nindent 2 }}
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "jurat.name" $ }}-runner}
subjects: [{kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote .Release.Namespace }}}]
---
# Whatever networkPolicy.enabled says, since nothing else keeps an attempt off the network.
# The gateway needs no rule: it is reached through the runner's exec stream.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "jurat.metadata" (list $ "attempts") | nindent 2 }}
  namespace: {{ quote $namespace }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "jurat.metadata" (list $ "attempts-online") | nindent 2 }}
  namespace: {{ quote $namespace }}
spec:
  podSelector: {matchLabels: {jurat.dev/network: "true"}}
  policyTypes: [Egress]
  egress:
    - {{ include "jurat.toDns" $ }}
    - {{- include "jurat.toInternet" $ | nindent 6 }}
    {{- range $containers.egress }}
    - {{ toJson . }}
    {{- end }}
{{- with $containers.quota }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "jurat.metadata" (list $ "attempts") | nindent 2 }}
  namespace: {{ quote $namespace }}
spec:
  hard: {{ toJson . }}
{{- end }}
{{- end }}
