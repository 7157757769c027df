import { type Pve, url } from "../../provider/pve";
import type { Json } from "../support/raw-api";
import type { Site } from "./site";

/** Something in the suite's VMID range, or with one of its names. */
export interface Leftover {
  label: string;
  /** Absent for what is in the range, but may be somebody else's. */
  remove?: () => Promise<unknown>;
}

const inRange = ({ vmIds }: Site, vmid) => Number(vmid) >= vmIds.min && Number(vmid) <= vmIds.max;

/** In an order in which they can be removed. */
export async function findLeftovers(pve: Pve, site: Site): Promise<Leftover[]> {
  const guests = await findGuests(pve, site);
  return [...guests, ...(await findVolumes(pve, site, guests)), ...(await findNamed(pve, site))];
}

async function findGuests(pve: Pve, site: Site) {
  const listed = (await pve.get<Json[]>("/cluster/resources", { type: "vm" })).filter(({ vmid }) =>
    inRange(site, vmid),
  );
  const guests = [];
  for (const { vmid, node, type } of listed) {
    // The list's names can be ten seconds old.
    const path = url`/nodes/${node}/${type}/${vmid}`;
    const config = await pve.getIfExists<Json>(`${path}/config`);
    if (!config) continue;
    const name = config.name ?? config.hostname ?? "";
    const remove = name.startsWith(`${site.prefix}-`) ? () => removeGuest(pve, path, vmid) : undefined;
    guests.push({ vmid, template: config.template ?? 0, label: `guest ${vmid} (${name || "no name"})`, remove });
  }
  return guests.sort((a, b) => a.template - b.template);
}

async function removeGuest(pve: Pve, path: string, vmid: number) {
  const { status, ha } = await pve.get<Json>(`${path}/status/current`);
  if (ha?.managed) await pve.delete(`/cluster/ha/resources/${vmid}`);
  if (status === "running") await pve.task("POST", `${path}/status/stop`, {}, { label: `stopping ${vmid}` });
  if ((await pve.get<Json>(`${path}/config`)).protection) await pve.put(`${path}/config`, { protection: false });
  await pve.task("DELETE", path, { purge: true, "destroy-unreferenced-disks": true }, { label: `removing ${vmid}` });
}

/** The suite's files, and the volumes of its range that go with no guest. */
async function findVolumes(pve: Pve, site: Site, guests: { vmid: number }[]) {
  const found: Leftover[] = [];
  for (const { name, nodes, shared } of site.storages) {
    for (const node of shared ? [site.node] : nodes) {
      const content = url`/nodes/${node}/storage/${name}/content`;
      for (const { volid, vmid, content: type } of await pve.get<Json[]>(content)) {
        const isDisk = ["images", "rootdir"].includes(type) && inRange(site, vmid);
        const isNamed = new RegExp(`[/-]${site.name}(\\.\\w+)?$`).test(volid) && (isDisk || type === "iso");
        if (!isNamed && (!isDisk || guests.some((guest) => guest.vmid === Number(vmid)))) continue;
        const path = url`/nodes/${node}/storage/${name}/content/${volid}`;
        const remove = isNamed ? () => pve.task("DELETE", path, {}, { label: `removing ${volid}` }) : undefined;
        found.push({ label: `volume ${volid} on ${node}`, remove });
      }
    }
  }
  return found;
}

async function findNamed(pve: Pve, { name, version }: Site) {
  const isVersion8 = version.startsWith("8.");
  const kinds = [
    isVersion8
      ? { kind: "HA group", list: "/cluster/ha/groups", key: "group" }
      : { kind: "HA rule", list: "/cluster/ha/rules", key: "rule" },
    { kind: "backup job", list: "/cluster/backup", key: "id" },
    { kind: "security group", list: "/cluster/firewall/groups", key: "group", hasRules: true },
    { kind: "IP set", list: "/cluster/firewall/ipset", key: "name", params: { force: true } },
    { kind: "alias", list: "/cluster/firewall/aliases", key: "name" },
    { kind: "user", list: "/access/users", key: "userid", id: `${name}@pve` },
    { kind: "group", list: "/access/groups", key: "groupid" },
    { kind: "role", list: "/access/roles", key: "roleid" },
    { kind: "pool", list: "/pools", key: "poolid" },
  ];
  const found: Leftover[] = [];
  for (const { kind, list, key, id = name, params, hasRules } of kinds) {
    if (!(await pve.get<Json[]>(list)).some((entry) => entry[key] === id)) continue;
    const path = list + url`/${id}`;
    const remove = async () => {
      const rules = hasRules ? await pve.get<Json[]>(path) : [];
      for (const { pos } of rules.reverse()) await pve.delete(`${path}/${pos}`);
      await pve.delete(path, params);
    };
    found.push({ label: `${kind} ${id}`, remove });
  }
  return found;
}

/** Removes what is the suite's beyond doubt. Gives what is still there, with the reason where a removal failed. */
export async function removeLeftovers(pve: Pve, site: Site, leftovers: Leftover[]) {
  const failures = new Map<string, string>();
  for (const { label, remove } of leftovers) await remove?.().catch((error) => failures.set(label, error.message));
  const remaining = await findLeftovers(pve, site);
  return remaining.map(({ label }) => (failures.has(label) ? `${label}: ${failures.get(label)}` : label));
}
