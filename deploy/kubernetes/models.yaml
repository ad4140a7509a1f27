# The model files, which every pod reads. It needs a storage class that several machines can mount, such as NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: arenawatch-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 2Gi}
