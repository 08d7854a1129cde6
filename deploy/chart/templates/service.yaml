apiVersion: v1
kind: Service
metadata:
  {{- include "tenon.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "tenon.selector" . | nindent 4 }}
  ports:
    - name: {{ .Values.tls.secretName | empty | ternary "http" "https" }}
      port: {{ .Values.service.port }}
      targetPort: http
    {{- with .Values.service.grpcPort }}
    - name: grpc
      port: {{ . }}
      targetPort: grpc
    {{- end }}
