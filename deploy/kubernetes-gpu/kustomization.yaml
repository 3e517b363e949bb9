# ../kubernetes with a card for each worker. The image named there must be built from Dockerfile.gpu.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]
patches:
  - target: {kind: Job, name: meanfield-workers}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --device=cuda}
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
