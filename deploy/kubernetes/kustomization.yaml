apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [meanfield.yaml]
images:
  - name: meanfield
    newName: registry.example.org/meanfield # where you pushed the image
