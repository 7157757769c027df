import { type Pve, atLeast, url } from "../../pve";
import { indented } from "../network/node-file";

/** An SDN object whose staged form differs from the applied one. */
export interface Pending {
  /** "zone lab" */
  readonly subject: string;
  readonly state: string;
  readonly keys: readonly string[];
}

type Row = Record<string, string> & { pending?: Record<string, string> };

const PENDING = { pending: true };

function pendingIn(rows: readonly Row[], subjectOf: (row: Row) => string): Pending[] {
  return rows.flatMap((row) => {
    if (!row.state) return [];
    const { pending = {} } = row;
    return {
      subject: subjectOf(row.state === "new" ? { ...row, ...pending } : row),
      state: row.state,
      keys: Object.keys(pending),
    };
  });
}

export async function pendingFabrics(pve: Pve): Promise<Pending[]> {
  if (!atLeast(await pve.version(), "9.0")) return [];
  const { fabrics, nodes } = await pve.get<{ fabrics: Row[]; nodes: Row[] }>("/cluster/sdn/fabrics/all", PENDING);
  return [
    ...pendingIn(fabrics, ({ id }) => `fabric ${id}`),
    ...pendingIn(nodes, (row) => `fabric node ${row.fabric_id}/${row.node_id}`),
  ];
}

/** Everything that is staged and that the login may see. */
export async function pendingObjects(pve: Pve): Promise<Pending[]> {
  const read = (kind: string): Promise<Row[]> => pve.get<Row[]>(url`/cluster/sdn/${kind}`, PENDING);
  const [zones, vnets, controllers, fabrics] = await Promise.all([
    read("zones"),
    read("vnets"),
    read("controllers"),
    pendingFabrics(pve),
  ]);
  const subnets = await Promise.all(
    vnets
      .filter(({ state }) => state !== "deleted")
      .map(({ vnet = "" }) => pve.get<Row[]>(url`/cluster/sdn/vnets/${vnet}/subnets`, PENDING)),
  );
  return [
    ...pendingIn(zones, ({ zone }) => `zone ${zone}`),
    ...pendingIn(vnets, ({ vnet }) => `vnet ${vnet}`),
    ...pendingIn(subnets.flat(), ({ vnet, cidr }) => `subnet ${vnet}/${cidr}`),
    ...pendingIn(controllers, ({ controller }) => `controller ${controller}`),
    ...fabrics,
  ];
}

export const WHERE_TO_SETTLE = "Apply or undo them in PVE (Datacenter > SDN)";

export function describePending(objects: readonly Pending[]): string {
  const lines = objects.map(
    ({ subject, state, keys }) => `${subject}: ${state}${state === "changed" ? ` (${keys.join(", ")})` : ""}`,
  );
  return (
    "SDN has staged changes that this run did not make, and an apply would take them along:\n" +
    `${indented(lines.length > 0 ? lines : ["(this login may not see them)"])}\n` +
    `${WHERE_TO_SETTLE}, then run "pulumi up" again.`
  );
}
