# Serves /models/model from the volume claim `models`, on gRPC port 8500 and REST port 8501.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inferry
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: inferry}
  template:
    metadata:
      labels: {app: inferry}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      # The drain delay, and then the REST timeout of 30 seconds.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: inferry
          image: inferry:0.1.0
          args:
            - --monitoring_config_file=/etc/inferry/monitoring.config
            - --log_format=json
            - --drain_delay_seconds=10
          env:
            - {name: MODEL_NAME, value: model}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          # The ports open once the model is loaded, which this gives ten minutes.
          startupProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
          # The server sizes its threads and caches from the limits. Leave room for two versions of the model.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: config, mountPath: /etc/inferry, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models, readOnly: true}
        - name: config
          configMap: {name: inferry}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: inferry
data:
  monitoring.config: |
    prometheus_config { enable: true path: "/metrics" }
---
apiVersion: v1
kind: Service
metadata:
  name: inferry
spec:
  selector: {app: inferry}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 8501, targetPort: http, appProtocol: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: inferry
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: inferry}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
