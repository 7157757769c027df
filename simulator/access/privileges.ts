import type { Major } from "../core";

type Level = "root" | "admin" | "user" | "audit";

const CONFIG_ADMIN = "Config.Disk Config.CPU Config.Memory Config.Network Config.HWType Config.Options";

/** PVE derives its built-in roles from the least level that holds each privilege. */
function levels(pve: Major): Record<string, Partial<Record<Level, string[]>>> {
  const vm = (common: string, nine: string, eight = ""): string[] =>
    `${common} ${pve === 9 ? nine : eight}`
      .trim()
      .split(" ")
      .map((name) => `VM.${name}`);
  return {
    VM: {
      admin: vm(
        `${CONFIG_ADMIN} Allocate Clone Migrate Snapshot Snapshot.Rollback`,
        "GuestAgent.Unrestricted Replicate",
        "Monitor",
      ),
      user: vm(
        "Config.CDROM Config.Cloudinit Console Backup PowerMgmt",
        "GuestAgent.FileRead GuestAgent.FileWrite GuestAgent.FileSystemMgmt",
      ),
      audit: vm("Audit", "GuestAgent.Audit"),
    },
    Sys: {
      root: ["Sys.PowerMgmt", "Sys.Modify", "Sys.Incoming", "Sys.AccessNetwork", "Permissions.Modify"],
      admin: ["Sys.Console", "Sys.Syslog"],
      audit: ["Sys.Audit"],
    },
    Datastore: {
      admin: ["Datastore.Allocate", "Datastore.AllocateTemplate"],
      user: ["Datastore.AllocateSpace"],
      audit: ["Datastore.Audit"],
    },
    SDN: { admin: ["SDN.Allocate"], user: ["SDN.Use"], audit: ["SDN.Audit"] },
    User: { root: ["Realm.Allocate"], admin: ["User.Modify", "Group.Allocate", "Realm.AllocateUser"] },
    Pool: { admin: ["Pool.Allocate"], user: ["Pool.Audit"], audit: ["Pool.Audit"] },
    Mapping: { admin: ["Mapping.Modify"], user: ["Mapping.Use"], audit: ["Mapping.Audit"] },
  };
}

export function builtInRoles(pve: Major): Map<string, Set<string>> {
  const roles = new Map([["NoAccess", new Set<string>()]]);
  const grant = (role: string, privileges: string[]): unknown =>
    roles.set(role, new Set([...(roles.get(role) ?? []), ...privileges]));
  for (const [area, { root = [], admin = [], user = [], audit = [] }] of Object.entries(levels(pve))) {
    grant("Administrator", [...root, ...admin, ...user, ...audit]);
    grant("PVEAdmin", [...(area === "Mapping" ? [] : admin), ...user, ...audit]);
    grant("PVEAuditor", audit);
    grant(`PVE${area}Admin`, [...admin, ...user, ...audit]);
    if (user.length > 0) grant(`PVE${area}User`, [...user, ...audit]);
  }
  grant("PVETemplateUser", ["VM.Clone", "VM.Audit"]);
  return roles;
}

export const allPrivileges = (pve: Major): Set<string> => builtInRoles(pve).get("Administrator") ?? new Set();
