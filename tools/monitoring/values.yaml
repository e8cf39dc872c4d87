# SPDX-License-Identifier: GPL-2.0

# Your builds of tools/packaging/Containerfile. Both are required.
image: ""
loader:
  image: ""
  # Turn it off if the nodes load the module themselves.
  enabled: true
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}
imagePullSecrets: []

port: 9737
# More options for "pagecachetop serve", such as [--delay, "30"].
extraArgs: []
resources:
  requests: {cpu: 30m, memory: 256Mi}
  limits: {memory: 512Mi}

recording:
  enabled: true
  # On the node. It stays when the chart is uninstalled.
  directory: /var/lib/pagecachetop
  keep: 7d
  maxSize: 1G

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: ""

# These two need the Prometheus Operator. Their labels are for its selectors.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  metricRelabelings: []
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
