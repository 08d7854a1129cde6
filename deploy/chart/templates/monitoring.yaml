{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "tenon.monitoringMetadata" . | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      relabelings:
        - targetLabel: release
          replacement: {{ .Release.Name | quote }}
      {{- if .Values.apiKey.secretName }}
      authorization:
        credentials:
          {{- include "tenon.secretKey" .Values.apiKey | nindent 10 }}
      {{- end }}
      {{- if .Values.tls.secretName }}
      scheme: https
      tlsConfig:
        serverName: {{ required "set tls.serverName to a name in the certificate" .Values.tls.serverName | quote }}
        ca:
          secret:
            name: {{ .Values.tls.secretName | quote }}
            key: ca.crt
      {{- end }}
      {{- if .Values.inferenceExtension.enabled }}
      # The alerts, the dashboard and the autoscaler use Tenon's names.
      metricRelabelings:
        {{- range $theirs, $ours := .Files.Get "monitoring/vllm-names.yaml" | fromYaml }}
        - sourceLabels: [__name__]
          regex: "{{ $theirs }}(_bucket|_count|_sum)?"
          targetLabel: __name__
          replacement: "{{ $ours }}$1"
        {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tenon.monitoringMetadata" . | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenon.monitoringMetadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  tenon.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
