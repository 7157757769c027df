name: cluster
description: Shared storage, SDN, HA, backups and notifications on three nodes
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
