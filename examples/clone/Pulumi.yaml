name: clone
description: Three clones of a Proxmox VE template
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
