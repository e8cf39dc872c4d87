{{- if .Values.podMonitor.enabled -}}
# SPDX-License-Identifier: GPL-2.0
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "pagecachetop.metadata" (list . .Values.podMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "pagecachetop.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: true
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        # In the metrics, these name the workload and not the agent.
        - {action: labeldrop, regex: namespace|pod|container}
      metricRelabelings: {{ toJson .Values.podMonitor.metricRelabelings }}
{{- end }}
