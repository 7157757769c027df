name: import
description: Adopts a hand-made VM without changing it
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
