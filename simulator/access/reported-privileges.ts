import { type Cluster, defineState, type Privileges } from "../core";
import { accessState } from "./store";

/** The answer to `GET /access/permissions`: by path, each privilege with whether it propagates. */
export type PrivilegeTable = Readonly<Record<string, Privileges>>;

/** For a copied cluster's logins whose ACL entries could not be read. */
export const reportedPrivileges = defineState(() => new Map<string, PrivilegeTable>());

function onPath(table: PrivilegeTable, path: string): Privileges {
  if (Object.hasOwn(table, path) || path === "/") return table[path] ?? {};
  const inherited = Object.entries(onPath(table, path.replace(/\/[^/]*$/, "") || "/"));
  return Object.fromEntries(inherited.filter(([, propagates]) => propagates));
}

export function privilegesAsReported(cluster: Cluster, id: string, path: string): Privileges | undefined {
  const table = reportedPrivileges(cluster).get(id);
  if (!table) return undefined;
  const vmid = Number(/^\/vms\/(\d+)$/.exec(path)?.[1]);
  const [pool] = [...accessState(cluster).pools].find(([, { guests }]) => guests.has(vmid)) ?? [];
  return { ...(pool && onPath(table, `/pool/${pool}`)), ...onPath(table, path) };
}
