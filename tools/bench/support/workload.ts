/** The same VMs, as each tool declares them. */
export interface Workload {
  count: number;
  linked: boolean;
  /** Spreads the VMs over the pools, and gives every second one a guest agent. */
  fleet?: boolean;
}

export const TEMPLATE_ID = 9000;
export const POOLS = Array.from({ length: 10 }, (_, index) => `pool${index}`);
export const CORES = 4;

export interface Vm {
  name: string;
  address: string;
  pool?: string;
  agent?: true;
}

export function vmsOf({ count, fleet }: Workload): Vm[] {
  return Array.from({ length: count }, (_, index) => ({
    name: `vm-${index}`,
    address: `198.18.${Math.floor(index / 250)}.${1 + (index % 250)}/15`,
    ...(fleet && { pool: POOLS[index % POOLS.length], ...(index % 2 === 0 && { agent: true }) }),
  }));
}

export function pulumiProgram(workload: Workload): string {
  return `import * as proxmox from "pulumi-proxmox";
  const vms: { name: string; address: string; pool?: string; agent?: true }[] = ${JSON.stringify(vmsOf(workload))};
  for (const { name, address, pool, agent } of vms) {
    new proxmox.VirtualMachine(name, {
      clone: { vmId: ${TEMPLATE_ID}, linked: ${workload.linked} },
      node: "pve1",
      pool,
      agent: agent && { enabled: true },
      cpu: { cores: ${CORES} },
      memory: { size: "4G" },
      stopOnDestroy: true,
      cloudInit: { ipConfig: { net0: { ipv4: address } } },
    });
  }`;
}

export const BPG_VM = "proxmox_virtual_environment_vm";

export function bpgClones(workload: Workload): object {
  const vms = vmsOf(workload).map(({ name, address }) => [
    name,
    {
      name,
      node_name: "pve1",
      clone: { vm_id: TEMPLATE_ID, full: !workload.linked },
      cpu: { cores: CORES },
      memory: { dedicated: 4096 },
      // bpg does so anyway to a VM without an agent.
      stop_on_destroy: true,
      initialization: { datastore_id: "data", ip_config: { ipv4: { address } } },
    },
  ]);
  return { resource: { [BPG_VM]: Object.fromEntries(vms) as object } };
}

/** Takes existing VMs into state, and changes none. */
export function bpgImports(vmIds: number[]): object {
  const vm = { node_name: "pve1", lifecycle: { ignore_changes: "all" } };
  return {
    import: vmIds.map((vmId) => ({ to: `${BPG_VM}.vm-${vmId}`, id: `pve1/${vmId}` })),
    resource: { [BPG_VM]: Object.fromEntries(vmIds.map((vmId) => [`vm-${vmId}`, vm])) },
  };
}
