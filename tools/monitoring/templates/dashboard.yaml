{{- if .Values.dashboard.enabled -}}
# SPDX-License-Identifier: GPL-2.0
apiVersion: v1
kind: ConfigMap
{{ include "pagecachetop.metadata" (list . .Values.dashboard.labels) }}
data:
  pagecachetop.json: {{ .Files.Get "dashboard.json" | toJson }}
{{- end }}
