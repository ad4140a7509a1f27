# A pod through which `kubectl cp` can write to the models' volume, which the monitors mount read-only.
# It is not part of the kustomization: docs/deployment.md says when to create and delete it.
apiVersion: v1
kind: Pod
metadata:
  name: arenawatch-upload
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001  # as the monitors, so that they can read what it writes
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: upload
      image: busybox:1.37
      command: [sleep, "3600"]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: models, mountPath: /models}
  volumes:
    - name: models
      persistentVolumeClaim: {claimName: arenawatch-models}
