{{/* SPDX-License-Identifier: GPL-2.0 */}}

{{- define "pagecachetop.selector" -}}
app.kubernetes.io/name: pagecachetop
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context, and more labels. */}}
{{- define "pagecachetop.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ $root.Release.Name | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels: {{- include "pagecachetop.selector" $root | fromYaml | merge (deepCopy (last .)) | toYaml | nindent 4 }}
{{- end }}
