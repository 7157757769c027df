import { type Cluster, defineState, type Section, type Sections, splitList } from "../core";

/** The kinds that are staged and then applied. IPAMs and DNS servers act at once. */
export const STAGED_KINDS = ["zones", "vnets", "subnets", "controllers", "fabrics", "fabricNodes"] as const;
export type StagedKind = (typeof STAGED_KINDS)[number];
export type SdnConfig = Record<StagedKind, Sections>;

export interface Sdn {
  staged: SdnConfig;
  running: SdnConfig;
  /** PVE 9's global lock. It never expires. */
  lockToken?: string;
  applies: number;
}

const emptyConfig = (): SdnConfig => Object.fromEntries(STAGED_KINDS.map((kind) => [kind, new Map()])) as SdnConfig;

export const sdnOf = defineState((): Sdn => ({ staged: emptyConfig(), running: emptyConfig(), applies: 0 }));

export const coversNode = (zone: Section, node: string): boolean => !zone.nodes || splitList(zone.nodes).includes(node);

/** The applied vnets that belong on a node. */
export function runningVnets(cluster: Cluster, node: string): { vnet: Section; zone: Section }[] {
  const { vnets, zones } = sdnOf(cluster).running;
  return [...vnets.values()].flatMap((vnet) => {
    const zone = zones.get(String(vnet.zone));
    return zone && coversNode(zone, node) ? [{ vnet, zone }] : [];
  });
}

/** Where a guest's owner needs `SDN.Use` for a bridge or vnet. A VLAN tag lies one level below. */
export function bridgeAclPath(cluster: Cluster, bridge: string): string {
  return `/sdn/zones/${String(sdnOf(cluster).staged.vnets.get(bridge)?.zone ?? "localnetwork")}/${bridge}`;
}
