{{- with .Values.autoscaling }}
{{- if .enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tenon.metadata" $ | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ $.Release.Name | quote }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    {{- range $name, $target := dict "tenon_sequences_waiting" .targetWaiting "tenon_kv_cache_usage_ratio" .targetKvCacheUsage }}
    - type: Pods
      pods:
        metric:
          name: {{ $name }}
        target:
          type: AverageValue
          averageValue: {{ quote $target }}
    {{- end }}
  behavior:
    # A queue grows far past its target while new replicas load, so the ratio
    # would ask for the maximum at once.
    scaleUp:
      policies:
        - {type: Percent, value: 100, periodSeconds: 120}
    scaleDown:
      stabilizationWindowSeconds: {{ .scaleDownDelaySeconds }}
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
{{- end }}
{{- end }}
