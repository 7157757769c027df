import { type Pve, url } from "../../provider/pve";
import type { Json } from "../support/raw-api";
import type { Limits } from "./limits";

export interface Storage {
  name: string;
  type: string;
  shared: boolean;
  content: string[];
  /** Those of the suite's nodes on which it is active. */
  nodes: string[];
}

/** The cluster under test, as far as the suite may use it. */
export interface Site extends Pick<Limits, "node" | "bridge" | "prefix" | "vmIds" | "image"> {
  version: string;
  /** The name of everything that is not a guest. */
  name: string;
  otherNodes: string[];
  storages: Storage[];
  osTemplate?: { volid: string; size: number };
}

export async function survey(pve: Pve, limits: Limits): Promise<Site> {
  const { node, bridge, prefix, vmIds, image } = limits;
  const listed = await pve.get<Json[]>("/nodes");
  const online = listed.filter(({ status }) => status !== "offline").map((entry) => entry.node);
  for (const name of [node, ...(limits.otherNodes ?? [])]) {
    if (!online.includes(name)) throw new Error(`No node "${name}" is online. These are: ${online.sort().join(", ")}.`);
  }
  const otherNodes = (limits.otherNodes ?? online.sort()).filter((name) => name !== node);

  const active: Record<string, Json[]> = {};
  for (const name of [node, ...otherNodes]) {
    active[name] = (await pve.get<Json[]>(url`/nodes/${name}/storage`)).filter((entry) => entry.active);
  }
  const storages = limits.storages.map((name) => {
    const found = active[node].find(({ storage }) => storage === name);
    if (!found) {
      const names = active[node].map(({ storage }) => storage).sort();
      throw new Error(`No storage "${name}" is active on ${node}. These are: ${names.join(", ")}.`);
    }
    const nodes = Object.keys(active).filter((other) => active[other].some(({ storage }) => storage === name));
    return { name, type: found.type, shared: Boolean(found.shared), content: found.content.split(","), nodes };
  });

  const bridges = (await pve.get<Json[]>(url`/nodes/${node}/network`, { type: "any_bridge" })).map(
    ({ iface }) => iface,
  );
  if (!bridges.includes(bridge)) {
    throw new Error(`${node} has no bridge "${bridge}". It has: ${bridges.sort().join(", ")}.`);
  }
  const osTemplate = await findOsTemplate(pve, limits, active[node]);
  const { version } = await pve.version();
  return { node, bridge, prefix, vmIds, image, version, name: `${prefix}-test`, otherNodes, storages, osTemplate };
}

/** The one that the user names, or else the smallest on the node. A plain .tar is an OCI image, which has no init. */
async function findOsTemplate(pve: Pve, { node, osTemplate }: Limits, storages: Json[]) {
  const found: Json[] = [];
  for (const { storage } of storages.filter(({ content }) => content.includes("vztmpl"))) {
    found.push(...(await pve.get<Json[]>(url`/nodes/${node}/storage/${storage}/content`, { content: "vztmpl" })));
  }
  if (!osTemplate) return found.filter(({ volid }) => !volid.endsWith(".tar")).sort((a, b) => a.size - b.size)[0];
  const named = found.find(({ volid }) => volid === osTemplate);
  if (!named) throw new Error(`${node} has no container template "${osTemplate}". Correct PROXMOX_LIVE_OS_TEMPLATE.`);
  return named;
}

export const holding = ({ storages }: Site, content: string) =>
  storages.filter((storage) => storage.content.includes(content));
