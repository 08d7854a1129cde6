{{- if .Values.inferenceExtension.enabled }}
{{- if .Values.apiKey.secretName }}
{{- fail "an endpoint picker reads /metrics without a key: unset apiKey.secretName, and authenticate at the Gateway" }}
{{- end }}
{{- with .Values.inferenceExtension.endpointPicker }}
{{- if .service }}
apiVersion: inference.networking.k8s.io/v1
kind: InferencePool
metadata:
  {{- include "tenon.metadata" $ | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "tenon.selector" $ | nindent 6 }}
  targetPorts:
    - number: {{ include "tenon.httpPort" $ }}
  endpointPickerRef:
    name: {{ quote .service }}
    port:
      number: {{ .port }}
    failureMode: {{ .failureMode }}
{{- end }}
{{- end }}
{{- end }}
