import pulumi
import pulumi_proxmox_native as proxmox

template = pulumi.Config().get("template", "ubuntu-2404")

pool = proxmox.Pool("workers")

# Firmware, display, disks and network cards come from the template, and are never drift.
workers = [
    proxmox.VirtualMachine(
        f"worker-{n}",
        clone={"name": template},
        pool=pool.name,
        cpu={"cores": 2},
        memory={"size": "2G"},
        stop_on_destroy=True,
    )
    for n in (1, 2, 3)
]

pulumi.export("vmIds", [worker.vm_id for worker in workers])
pulumi.export("macAddresses", [worker.networks["net0"].mac_address for worker in workers])
