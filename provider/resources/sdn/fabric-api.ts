import type { Fields } from "../../fields";
import type { Inspection, Parameters } from "../../lifecycle";
import { type Params, type Pve, atLeast, url } from "../../pve";
import { type Row, readStagedOrApplied } from "./staged";

export const FABRICS_SINCE = "9.0";
/** WireGuard, BGP, route maps and prefix lists. */
export const LATER = { since: "9.2" };

export const FABRICS = "/cluster/sdn/fabrics/fabric";
export const MEMBERS = "/cluster/sdn/fabrics/node";

export interface Member {
  fabric: string;
  node: string;
}

export const fabricPath = (name: string): string => FABRICS + url`/${name}`;
export const memberPath = ({ fabric, node }: Member): string => MEMBERS + url`/${fabric}/${node}`;

export const readMember = (pve: Pve, key: Member): Promise<Row | undefined> =>
  readStagedOrApplied(pve, memberPath(key), MEMBERS, (row) => row.fabric_id === key.fabric && row.node_id === key.node);

/** These routes take `delete` as an array. */
export const paramsOf = ({ set, unset }: Pick<Parameters, "set" | "unset">): Params => ({ ...set, delete: unset });

export const listed = async (pve: Pve, path: string): Promise<Row[]> =>
  atLeast(await pve.version(), FABRICS_SINCE) ? pve.get(path) : [];

export const textsIn = (value: unknown): string[] => (Array.isArray(value) ? value.map(String) : []);

/** An update of a WireGuard node that does not repeat its interfaces deletes them, and their private keys. */
export async function updateMember(
  pve: Pve,
  key: Member,
  lock: Params,
  change: (live: Row) => Pick<Parameters, "set" | "unset">,
): Promise<void> {
  const live = await pve.get<Row>(memberPath(key));
  const edit = change(live);
  const isWireGuard = live.protocol === "wireguard";
  const repeated = isWireGuard && !edit.unset.includes("interfaces") ? { interfaces: textsIn(live.interfaces) } : {};
  const role = isWireGuard ? String(live.role) : undefined;
  const params = { protocol: String(live.protocol), role, ...repeated, ...paramsOf(edit), ...lock };
  await pve.put(memberPath(key), params, { repeatable: true });
}

/** Refuses the fields that belong to other protocols. */
export function refuseForeign(
  { isStated, refuse }: Pick<Inspection<Fields>, "isStated" | "refuse">,
  protocol: string,
  protocolsOf: Readonly<Record<string, readonly string[]>>,
): void {
  for (const [path, protocols] of Object.entries(protocolsOf)) {
    if (isStated(path) && !protocols.includes(protocol))
      refuse(path, `does not apply to the protocol ${protocol}. Leave it out.`);
  }
}
