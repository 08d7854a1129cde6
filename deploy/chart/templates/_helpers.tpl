{{- define "tenon.selector" -}}
app.kubernetes.io/name: tenon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tenon.labels" -}}
{{ include "tenon.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Every object has the release's name. */}}
{{- define "tenon.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tenon.labels" . | nindent 2 }}
{{- end }}

{{- define "tenon.monitoringMetadata" -}}
{{ include "tenon.metadata" . }}
  {{- range $name, $value := .Values.monitoring.labels }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
{{- end }}

{{/* Takes apiKey or huggingFaceToken. */}}
{{- define "tenon.secretKey" -}}
name: {{ .secretName | quote }}
key: {{ .secretKey | quote }}
{{- end }}

{{/* The ports inside a pod. */}}
{{- define "tenon.httpPort" }}8000{{ end }}
{{- define "tenon.grpcPort" }}8001{{ end }}
