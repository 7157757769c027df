name: homelab
description: A few services in containers, from an empty host
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
