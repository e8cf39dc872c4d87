{{- if .Values.alerts.enabled -}}
# SPDX-License-Identifier: GPL-2.0
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "pagecachetop.metadata" (list . .Values.alerts.labels) }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
