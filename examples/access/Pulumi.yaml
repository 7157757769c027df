name: access
description: A team with its own pool, and a token for its CI
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
