name: kubernetes
description: A cloud image, a template and a three-node Kubernetes cluster
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
