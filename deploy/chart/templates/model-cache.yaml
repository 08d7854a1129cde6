{{- if and .Values.modelCache.size (not .Values.modelCache.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "tenon.metadata" . | nindent 2 }}
spec:
  accessModes: [{{ .Values.modelCache.accessMode }}]
  {{- with .Values.modelCache.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.modelCache.size | quote }}
{{- end }}
