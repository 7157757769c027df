name: firewall
description: The firewall of a cluster and of one guest
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
