image:
  repository: ""  # Required: where you pushed the image.
  tag: ""  # Default: the chart's appVersion.
  pullSecrets: []

judge: ""  # For experiments that name none.
grace: 20  # Seconds that work may go on after SIGTERM.
env: {}  # Settings for every service. Put no secret here.

# Names of Secrets that you made.
secrets:
  models: ""  # Keys such as ANTHROPIC_API_KEY.
  agents: ""  # Its key NAME becomes ${secret:NAME}.
  existing: ""  # In place of the generated passwords and keys.

# Certificate authorities to trust besides the public ones. Name a ConfigMap or a Secret that holds them as PEM.
companyCa:
  configMap: ""
  secret: ""
  key: ca.crt

# Each service may override any of these.
defaults:
  replicas: 2
  env: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}
  scratch: 1Gi  # The size of /tmp.
  egress: []  # More NetworkPolicy rules, such as to an agent in this cluster.
  serviceAccount:
    name: ""  # One that you made. Default: the chart creates one for each service.
    annotations: {}  # For those that the chart creates.
  podLabels: {}
  podAnnotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
  extraVolumes: []
  extraVolumeMounts: []
  nodeSelector: {}
  tolerations: []
  runtimeClassName: ""

services:
  api: {}
  importer:
    resources: {requests: {memory: 384Mi}}
  judge:
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
  notifier: {}
  projector: {}
  runner:
    resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 4Gi}}
    scratch: 10Gi
  scheduler: {}
  verdict: {}

# Runs each attempt that has a `workspace.image` in a pod of its own.
containers:
  enabled: false
  namespace: ""  # For these pods alone. Default: the release's namespace and "-attempts".
  createNamespace: true  # If it exists, label it for the restricted Pod Security level yourself.
  runtimeClassName: ""
  pullSecrets: []  # Names of Secrets in that namespace.
  quota: {}  # The `hard` limits of a ResourceQuota, such as {pods: 50}.
  egress: []  # More NetworkPolicy rules for attempts that have the network, such as to a package mirror.
  apiEgress:  # The runner's way to the Kubernetes API. Add `to`, or these ports are open at every address.
    - ports: [{port: 443}, {port: 6443}]

# Lets the runner start programs in its own pod. It then falls short of the restricted and baseline Pod Security levels.
sandbox:
  enabled: false
  seccompProfile: {type: Unconfined}
  appArmorProfile: {type: Unconfined}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""  # Empty: the controller's default certificate.
  annotations: {}

keda:
  enabled: false
  namespace: keda
  monitoringEndpoint: ""  # HOST:PORT, for an existing NATS.
  account: JURAT
  runner: {min: 1, max: 10, queueLength: 200}
  judge: {min: 1, max: 10, queueLength: 200}

networkPolicy:
  enabled: true
  apiFrom: []  # Empty: anyone. The API still asks for a key.
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  natsFrom: []  # Who uses nats.logins. Empty: nobody.

nats:
  bundled: true
  replicas: 3  # Of the bundled servers, and of each stream.
  image: nats:2.15.1
  storage: 20Gi
  storageClass: ""
  tlsSecret: ""  # With tls.crt, tls.key and ca.crt. Default: generated.
  logins: []  # Outsiders, such as {name: shop, role: publisher}. Add `project` to limit one.
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 4Gi}
  existing:
    urlSecret: ""  # A key for each service and `provision`.
    credentialsSecret: ""  # The same keys, each a .creds file.
    caSecret: ""  # With ca.crt.
    certificateSecret: ""  # With tls.crt and tls.key.
    egress:
      - ports: [{port: 4222}]

postgres:
  bundled: true
  image: postgres:18
  storage: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  existing:
    urlSecret: ""
    urlKey: url
    egress:
      - ports: [{port: 5432}]
