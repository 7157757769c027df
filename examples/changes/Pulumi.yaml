name: changes
description: Changes that restart, replace or erase, and how the preview announces them
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
