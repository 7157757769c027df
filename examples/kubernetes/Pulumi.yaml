name: kubernetes
description: A cloud image, a baked template and a three-node Kubernetes cluster that follows them
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
