apiVersion: apps/v1
kind: Deployment
metadata:
  name: condyle
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app: condyle, part: service}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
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
          args: [serve, --config, /etc/condyle/condyle.toml]
          envFrom:
            - secretRef: {name: condyle}
          ports:
            - {name: dicom, containerPort: 11112}
            - {name: http, containerPort: 8000}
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
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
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
# For the cluster's ingress, which ends TLS.
apiVersion: v1
kind: Service
metadata:
  name: condyle-http
spec:
  selector: {app: condyle, part: service}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# For modalities. As LoadBalancer, on the hospital's own network only, also set
# `externalTrafficPolicy: Local`: the list of senders must see their own addresses.
apiVersion: v1
kind: Service
metadata:
  name: condyle-dicom
spec:
  type: ClusterIP
  selector: {app: condyle, part: service}
  ports:
    - {name: dicom, port: 11112, targetPort: dicom}
