# Pod N watches the cameras in arenawatch-N.toml. For another machine, add a file and raise the count.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [monitors.yaml, models.yaml]

replicas:
  - {name: arenawatch, count: 2}

configMapGenerator:
  - name: arenawatch-cameras
    files: [arenawatch-0.toml, arenawatch-1.toml]

images:
  - {name: arenawatch, newName: registry.example/arenawatch, newTag: 0.1.0}
