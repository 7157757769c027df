"""Takes a VM through its life with proxmoxer, and prints what it saw as JSON. The login is the first argument."""

import io
import json
import sys

from proxmoxer import ProxmoxAPI, ResourceException

pve = ProxmoxAPI(timeout=60, **json.loads(sys.argv[1]))
node = pve.nodes("pve1")


def finish(upid):
    while (task := node.tasks(upid).status.get())["status"] == "running":
        pass
    assert task["exitstatus"] == "OK", task


def refusal(call):
    try:
        call()
    except ResourceException as error:
        return str(error)


pve.pools.post(poolid="lab")
finish(node.qemu.post(vmid=9000, name="base", scsi0="data:1,format=qcow2", net0="virtio,bridge=vmbr0"))
finish(node.qemu(9000).template.post())

vmid = pve.cluster.nextid.get()
vm = node.qemu(vmid)
finish(node.qemu(9000).clone.post(newid=vmid, name="web", pool="lab"))
vm.config.put(cores=3, description="a & b = ü")
finish(vm.resize.put(disk="scsi0", size="+1G"))
finish(vm.status.start.post())

image = io.BytesIO(bytes(range(256)) * 16)
image.name = "small.iso"
finish(node.storage("local").upload.post(content="iso", filename=image))

seen = {
    "config": vm.config.get(),
    "status": vm.status.current.get()["status"],
    "pools": {row["vmid"]: row.get("pool") for row in pve.cluster.resources.get(type="vm")},
    "sizes": {row["volid"]: row["size"] for row in node.storage("local").content.get(content="iso")},
    "badValue": refusal(lambda: vm.config.put(cores=0)),
    "whileRunning": refusal(vm.delete),
}
finish(vm.status.stop.post())
finish(vm.delete(purge=1))
print(json.dumps({**seen, "afterwards": refusal(vm.config.get)}))
