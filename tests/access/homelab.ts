import { declare, ref } from "../support/program";

const PRIVILEGES =
  `Datastore.Allocate Datastore.AllocateSpace Datastore.AllocateTemplate Datastore.Audit Pool.Allocate SDN.Use
  Sys.Audit Sys.Console Sys.Modify VM.Allocate VM.Audit VM.Clone VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit
  VM.Config.Disk VM.Config.HWType VM.Config.Memory VM.Config.Network VM.Config.Options VM.PowerMgmt`.split(/\s+/);

const accept = (rule: object) => ({ direction: "in", action: "ACCEPT", ...rule });

/** A small stack of the kind that people rebuild after a reinstall. Its role holds 22 privileges. */
export const homelab = (agentPrivilege: string) => ({
  admins: declare("access:Group", { comment: "Administrators" }),
  adminsEverywhere: declare("access:Acl", { path: "/", role: "Administrator", group: ref("admins", "name") }),
  Automation: declare("access:Role", { privileges: [...PRIVILEGES, agentPrivilege] }),
  "robot@pve": declare("access:User", { password: "robot password" }),
  robotEverywhere: declare("access:Acl", {
    path: "/",
    role: ref("Automation", "name"),
    user: ref("robot@pve", "name"),
  }),
  "monitor@pve": declare("access:User", { groups: [ref("admins", "name")] }),
  monitorOnVms: declare("access:Acl", { path: "/vms", role: "PVEAuditor", user: ref("monitor@pve", "name") }),
  basics: declare("firewall:SecurityGroup", { rules: [accept({ protocol: "icmp" }), accept({ macro: "SSH" })] }),
  metrics: declare("firewall:SecurityGroup", {
    rules: ["9080", "9100"].map((destinationPort) => accept({ protocol: "tcp", destinationPort })),
  }),
  lab: declare("Pool"),
  web: declare("VirtualMachine", {
    pool: ref("lab", "name"),
    disks: { scsi0: { storage: "data", size: "8G" } },
    networks: { net0: { bridge: "vmbr0" } },
    stopOnDestroy: true,
  }),
  dns: declare("Container", {
    pool: ref("lab", "name"),
    osTemplate: "local:vztmpl/debian-tiny.tar.gz",
    rootfs: { storage: "data", size: "2G" },
  }),
});

/** What PVE holds of that stack, less the ids that it hands out. */
export async function inventory({ api }) {
  const sorted = async (path: string) => new Set(await api.get(path));
  const [{ members }] = await api.get("/pools", { poolid: "lab" });
  return {
    users: await sorted("/access/users?full=1"),
    groups: await sorted("/access/groups"),
    acl: await sorted("/access/acl"),
    role: await api.get("/access/roles/Automation"),
    rules: await Promise.all(
      ["basics", "metrics"].map(async (name) =>
        (await api.get(`/cluster/firewall/groups/${name}`)).map(({ digest, ...rule }) => rule),
      ),
    ),
    guests: members.map(({ type }) => type).sort(),
  };
}
