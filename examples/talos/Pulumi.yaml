name: talos
description: A Talos Linux cluster, from its factory image and the files of talosctl
runtime: nodejs
plugins:
  providers:
    - name: proxmox
      path: ./node_modules/.bin
