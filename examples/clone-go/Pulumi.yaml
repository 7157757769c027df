name: clone-go
description: Three clones of a Proxmox VE template
runtime: go
