name: clone-yaml
description: Three clones of a Proxmox VE template
runtime: yaml

config:
  template:
    type: string
    default: ubuntu-2404

resources:
  workers:
    type: proxmox:Pool
  # Firmware, display, disks and network cards come from the template, and are never drift.
  worker-1:
    type: proxmox:VirtualMachine
    properties:
      clone:
        name: ${template}
      pool: ${workers.name}
      cpu: { cores: 2 }
      memory: { size: 2G }
      stopOnDestroy: true
  worker-2:
    type: proxmox:VirtualMachine
    properties:
      clone:
        name: ${template}
      pool: ${workers.name}
      cpu: { cores: 2 }
      memory: { size: 2G }
      stopOnDestroy: true
  worker-3:
    type: proxmox:VirtualMachine
    properties:
      clone:
        name: ${template}
      pool: ${workers.name}
      cpu: { cores: 2 }
      memory: { size: 2G }
      stopOnDestroy: true

outputs:
  vmIds:
    - ${worker-1.vmId}
    - ${worker-2.vmId}
    - ${worker-3.vmId}
  macAddresses:
    - ${worker-1.networks["net0"].macAddress}
    - ${worker-2.networks["net0"].macAddress}
    - ${worker-3.networks["net0"].macAddress}
