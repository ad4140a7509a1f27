apiVersion: v1
kind: Service
metadata:
  name: arenawatch
spec:
  clusterIP: None  # each pod has its own name, arenawatch-N.arenawatch, and its own journal
  publishNotReadyAddresses: true  # so that Prometheus sees a failing pod as down, not as gone
  selector: {app: arenawatch}
  ports:
    - {name: http, port: 9464}
    - {name: events, port: 5556}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: arenawatch
spec:
  serviceName: arenawatch
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: arenawatch}
  template:
    metadata:
      labels: {app: arenawatch}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # or each start would look like a restore from backup
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: arenawatch}
      containers:
        - name: monitor
          image: arenawatch
          args:
            - monitor
            - --config=/site/$(POD_NAME).toml
            - --state-dir=/state
            - --keys=/keys
            - --http=0.0.0.0:9464
            - --zmq=tcp://0.0.0.0:5556
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          envFrom:
            - secretRef: {name: arenawatch-passwords, optional: true}
          ports:
            - {name: http, containerPort: 9464}
            - {name: events, containerPort: 5556}
          resources:  # for about 16 cameras; a CPU limit would only cause dropped frames
            requests: {cpu: "2", memory: 2560Mi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: cameras, mountPath: /site, readOnly: true}
            - {name: models, mountPath: /models, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: cameras
          configMap: {name: arenawatch-cameras}
        - name: models
          persistentVolumeClaim: {claimName: arenawatch-models, readOnly: true}
        - name: keys
          secret: {secretName: arenawatch-keys, defaultMode: 288}  # 0440
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
