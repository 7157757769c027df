name: clone-python
description: Three clones of a Proxmox VE template
runtime:
  name: python
  options:
    virtualenv: venv
