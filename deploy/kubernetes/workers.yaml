apiVersion: apps/v1
kind: Deployment
metadata:
  name: condyle-worker
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app: condyle, part: worker}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8001"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 150
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: condyle
          image: condyle:cpu
          args: [worker, --config, /etc/condyle/condyle.toml]
          envFrom:
            - secretRef: {name: condyle}
          ports:
            - {name: http, containerPort: 8001}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/condyle, readOnly: true}
            - {name: data, mountPath: /var/lib/condyle}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: condyle}}
        - {name: data, persistentVolumeClaim: {claimName: condyle}}
        - {name: tmp, emptyDir: {}}
---
# Scale this up, and the other down, on a cluster with NVIDIA's device plugin.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: condyle-worker-gpu
spec:
  replicas: 0
  selector:
    matchLabels: &labels {app: condyle, part: worker-gpu}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8001"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 150
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: condyle
          image: condyle:gpu
          args: [worker, --config, /etc/condyle/condyle.toml]
          env:
            - {name: CONDYLE_ANALYSIS__DEVICE, value: cuda}
          envFrom:
            - secretRef: {name: condyle}
          ports:
            - {name: http, containerPort: 8001}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/condyle, readOnly: true}
            - {name: data, mountPath: /var/lib/condyle}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: condyle}}
        - {name: data, persistentVolumeClaim: {claimName: condyle}}
        - {name: tmp, emptyDir: {}}
