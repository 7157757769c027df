name: clone-java
description: Three clones of a Proxmox VE template
runtime: java
