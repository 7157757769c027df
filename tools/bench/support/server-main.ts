// The simulator's own process, so that nothing that the benchmark does delays its answers.
import { type Profile, type Simulator, startSimulator } from "../../../simulator";
import { accessState } from "../../../simulator/access/store";
import { loadGuests } from "../../../simulator/guests/loader";
import { allGuests } from "../../../simulator/guests/store";
import { script } from "../../support/script";
import { instantPace } from "./profile";
import type { Survey } from "./server";
import { CORES, TEMPLATE_ID } from "./workload";

const template = `name: template
template: 1
boot: order=scsi0
cores: 2
cpu: x86-64-v2-AES
memory: 2048
ostype: l26
scsihw: virtio-scsi-single
scsi0: data:${TEMPLATE_ID}/base-${TEMPLATE_ID}-disk-0.qcow2,discard=on,size=10G
ide2: data:${TEMPLATE_ID}/vm-${TEMPLATE_ID}-cloudinit.qcow2,media=cdrom
net0: virtio=BC:24:11:00:00:01,bridge=vmbr0
serial0: socket
smbios1: uuid=00000000-0000-4000-8000-000000000001
`;

function survey({ cluster, requests }: Simulator): Survey {
  const routes: Record<string, number> = {};
  for (const { method, route, path, status } of requests.splice(0)) {
    const name = `${method} ${route ?? path}${status === 200 ? "" : ` (${status ?? "no reply"})`}`;
    routes[name] = (routes[name] ?? 0) + 1;
  }
  const vms = allGuests(cluster).filter(({ vmid }) => vmid !== TEMPLATE_ID);
  const ready = vms.filter(({ process, config }) => process && config.cores === String(CORES) && config.ipconfig0);
  return { routes, vmIds: vms.map(({ vmid }) => vmid), ready: ready.length };
}

script(async (pools) => {
  const simulator = await startSimulator({ profile: { ...instantPace } });
  const { cluster, endpoint, apiToken, fingerprint } = simulator;
  await loadGuests(cluster, [{ vmid: TEMPLATE_ID, type: "qemu", text: template }]);
  for (const name of pools) accessState(cluster).pools.set(name, { guests: new Set(), storages: new Set() });
  process.on("message", ({ pace }: { pace?: Profile }) => {
    Object.assign(cluster.profile, pace);
    process.send?.(survey(simulator));
  });
  process.on("disconnect", () => process.exit(0));
  process.send?.({ endpoint, apiToken, fingerprint });
});
