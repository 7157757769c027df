import { HA_STATUS, isForbidden, type Pve } from "../../pve";

/** A row of HA's status: the quorum, the master, a node's agent or a service. */
export interface HaRow {
  type: string;
  node?: string;
  status?: string;
  sid?: string;
  /** What the web interface shows: `starting` until the node's agent has confirmed that the guest runs. */
  state?: string;
  /** The manager's own state. Absent until it has seen the resource. */
  crm_state?: string;
  request_state?: string;
}

/** Undefined if the login lacks Sys.Audit on `/`. */
export async function haStatus(pve: Pve, { fresh = false } = {}): Promise<HaRow[] | undefined> {
  try {
    return await (fresh ? pve.get<HaRow[]>(HA_STATUS) : pve.getStable<HaRow[]>(HA_STATUS));
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

export async function nodesInMaintenance(pve: Pve): Promise<string[] | undefined> {
  const rows = await haStatus(pve);
  return rows?.flatMap(({ type, node, status }) => (type === "lrm" && status?.includes("(maintenance") && node) || []);
}
