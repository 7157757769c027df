name: data-disk
description: A data disk that outlives its VM
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
