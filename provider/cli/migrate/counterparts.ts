import type { Tree } from "../../fields";
import { FILE_TYPES } from "../../resources/storage/files/naming";
import { ENCRYPTED, type Entry, textOf, treesIn } from "./entry";

export interface Target {
  /** "index:VirtualMachine" */
  token: string;
  id: string;
}

/** What becomes of one resource of another provider. */
export interface Counterpart {
  /** The first is the resource itself. More follow for what it manages on the side, such as a user's ACL entries. */
  targets: Target[];
  /** What an import does not bring, and what to do. */
  note?: string;
}

/** A resource's state, for making ids. */
class State {
  constructor(readonly values: Tree) {}

  has(name: string): boolean {
    return Boolean(this.values[name]);
  }

  /** The first of these fields that has a value. */
  get(...names: string[]): string {
    const name = names.find((candidate) => this.has(candidate));
    if (name !== undefined && this.values[name] === ENCRYPTED)
      throw new Error(`Its ${name} is secret. Export the stack with --show-secrets.`);
    const text = textOf(this.values[name ?? names[0] ?? ""]);
    if (text === "") throw new Error(`Its state has no ${names[0]}. Refresh it with the other provider first.`);
    return text;
  }
}

type Rule = (state: State) => Counterpart;
type Id = (state: State) => string;

const to =
  (token: string, id: Id, note?: string): Rule =>
  (state) => ({ targets: [{ token, id: id(state) }], note });
const nothing =
  (note: string): Rule =>
  () => ({ targets: [], note });

const field =
  (name: string): Id =>
  (state) =>
    state.get(name);
const joined =
  (...names: string[]): Id =>
  (state) =>
    names.map((name) => state.get(name)).join("/");
/** Version 8 of the bridge moves an `id` that the program states to `resourceId`. */
const statedId: Id = (state) => state.get("resourceId", "id");
const node = field("nodeName");
const onNode = joined("nodeName", "name");
const cluster: Id = () => "cluster";

/** From `100`, Telmate's `pve1/qemu/100` and HA's `vm:100`. */
function vmId(state: State): string {
  const spellings = ["id", "vmId", "vmid", "resourceId"].map((name) => textOf(state.values[name]));
  const [found] = spellings.flatMap((text) => /(?:^|[/:])([1-9]\d{2,8})$/.exec(text)?.[1] ?? []);
  if (found === undefined) throw new Error("Its state has no VMID. Refresh it with the other provider first.");
  return found;
}

const guestScope = (state: State): string | undefined =>
  state.has("vmId") || state.has("containerId") ? `vm/${state.get("vmId", "containerId")}` : undefined;
const firewall: Id = (state) => guestScope(state) ?? (state.has("nodeName") ? `node/${node(state)}` : "cluster");
const inFirewall: Id = (state) => `${guestScope(state) ?? "cluster"}/${state.get("name")}`;

function acl(state: State, grantee: string): Target {
  const path = `/${state.get("path").split("/").filter(Boolean).join("/")}`;
  return { token: "access:Acl", id: `${path}:${state.get("roleId", "role_id")}:${grantee}` };
}

const withAcls =
  (token: string, name: string, note?: (state: State) => string | undefined): Rule =>
  (state) => {
    const id = state.get(name);
    const grants = treesIn(state.values.acl ?? state.values.acls).map((grant) => acl(new State(grant), id));
    return { targets: [{ token, id }, ...grants], note: note?.(state) };
  };

/** Telmate puts a guest under HA through the guest's own `hastate`. */
const guest =
  (token: string): Rule =>
  (state) => ({
    targets: [token, ...(state.has("hastate") ? ["ha:Guest"] : [])].map((kind) => ({ token: kind, id: vmId(state) })),
  });

const hidden = (ours: string): string =>
  `PVE does not show its ${ours}, which stays as it is. Declaring it writes it once more.`;
const withSecret =
  (rule: Rule, theirs: string, ours = theirs): Rule =>
  (state) => ({
    ...rule(state),
    ...(state.has(theirs) && { note: hidden(ours) }),
  });

function volumeId(state: State): string {
  const id = state.get("id");
  if (FILE_TYPES.some((type) => id.includes(`:${type}/`))) return id;
  throw new Error(
    `Only files of the types ${FILE_TYPES.join(", ")} are resources here. Leave ${id} in PVE, and use it by that id.`,
  );
}

const file = (token: string, source: string, nodeField = "nodeName"): Rule =>
  to(
    token,
    (state) => `${state.get(nodeField)}/${volumeId(state)}`,
    `An import does not know where a file came from. Declare ${source}, so that it can be made again.`,
  );

const virtualMachine = guest("index:VirtualMachine");
const container = guest("index:Container");

/** By Terraform's type without its prefix, for bpg and Telmate alike. */
export const RULES: Readonly<Record<string, Rule>> = {
  vm: virtualMachine,
  vm2: virtualMachine,
  cloned_vm: virtualMachine,
  vm_qemu: virtualMachine,
  container,
  lxc: container,
  lxc_guest: container,
  lxc_disk: nothing("It is one of its container's mountPoints, and comes with that."),

  pool: to("index:Pool", (state) => state.get("poolId", "poolid")),
  pool_membership: to("index:PoolMember", (state) =>
    state.has("vmId")
      ? `${state.get("poolId")}/vm/${state.get("vmId")}`
      : `${state.get("poolId")}/storage/${state.get("storageId")}`,
  ),

  user: withAcls("access:User", "userId", (state) => (state.has("password") ? hidden("password") : undefined)),
  group: withAcls("access:Group", "groupId"),
  role: to("access:Role", field("roleId")),
  acl: (state) => ({ targets: [acl(state, state.get("userId", "groupId", "tokenId"))] }),
  user_token: to(
    "access:Token",
    (state) => `${state.get("userId")}!${state.get("tokenName")}`,
    "The token keeps working, but PVE never shows its secret again. If the program needs it, copy it from the old state into a secret of the stack.",
  ),
  realm_ldap: withSecret(to("access:LdapRealm", field("realm")), "bindPassword"),
  realm_openid: to("access:OpenIdRealm", field("realm")),
  realm_sync: nothing("It ran a sync once, and left nothing to import. Declare an access.RealmSync in its place."),

  cluster_firewall: to("firewall:Options", cluster),
  node_firewall: to("firewall:Options", firewall),
  firewall_options: to("firewall:Options", firewall),
  firewall_rules: to("firewall:RuleSet", firewall),
  firewall_alias: to("firewall:Alias", inFirewall),
  firewall_ipset: to("firewall:IpSet", inFirewall),
  cluster_firewall_security_group: to("firewall:SecurityGroup", field("name")),

  file: file("storage:File", "path or text"),
  download_file: file("storage:Download", "url"),
  oci_image: file("storage:OciImage", "reference"),
  storage_iso: file("storage:Download", "url", "pveNode"),
  cloud_init_disk: to(
    "storage:File",
    joined("pveNode", "id"),
    "It comes as a plain file. To edit its data, move that to the VM's cloudInit.userData, which needs no resource of its own.",
  ),
  storage_directory: to("storage:Directory", statedId),
  storage_lvm: to("storage:Lvm", statedId),
  storage_lvmthin: to("storage:LvmThin", statedId),
  storage_zfspool: to("storage:ZfsPool", statedId),
  storage_nfs: to("storage:Nfs", statedId),
  storage_cifs: withSecret(to("storage:Cifs", statedId), "password"),
  storage_pbs: (state) => ({
    ...to("storage:BackupServer", statedId)(state),
    note: state.has("generatedEncryptionKey")
      ? "Copy its generated encryption key out of the old state: PVE does not show it, and no backup can be restored without it."
      : hidden("password"),
  }),

  network_linux_bridge: to("network:Bridge", onNode),
  network_linux_bond: to("network:Bond", onNode),
  network_linux_vlan: to("network:Vlan", onNode),
  sdn_zone_simple: to("sdn:SimpleZone", statedId),
  sdn_zone_vlan: to("sdn:VlanZone", statedId),
  sdn_zone_qinq: to("sdn:QinqZone", statedId),
  sdn_zone_vxlan: to("sdn:VxlanZone", statedId),
  sdn_zone_evpn: to("sdn:EvpnZone", statedId),
  sdn_vnet: to("sdn:Vnet", statedId),
  sdn_subnet: to("sdn:Subnet", joined("vnet", "cidr")),
  sdn_controller_evpn: to("sdn:EvpnController", (state) => state.get("sdnControllerEvpnId", "id")),
  sdn_fabric_openfabric: to("sdn:Fabric", statedId),
  sdn_fabric_ospf: to("sdn:Fabric", statedId),
  sdn_fabric_node_openfabric: to("sdn:FabricNode", joined("fabricId", "nodeId")),
  sdn_fabric_node_ospf: to("sdn:FabricNode", joined("fabricId", "nodeId")),
  sdn_applier: nothing("Drop it: each SDN resource applies its own changes."),

  haresource: to("ha:Guest", vmId),
  hagroup: to("ha:Group", field("group")),
  harule: to("ha:Rule", field("rule")),

  cluster_options: to("cluster:Options", cluster),
  backup_job: to("cluster:BackupJob", statedId),
  replication: to("cluster:ReplicationJob", statedId),
  metrics_server: withSecret(to("cluster:MetricsServer", field("name")), "influxToken", "influxDb.token"),
  hardware_mapping_pci: to("cluster:PciMapping", field("name")),
  hardware_mapping_usb: to("cluster:UsbMapping", field("name")),
  hardware_mapping_dir: to("cluster:DirectoryMapping", field("name")),
  acme_account: to("cluster:AcmeAccount", (state) => (state.has("name") ? state.get("name") : "default")),
  acme_dns_plugin: to("cluster:AcmePlugin", field("plugin")),
  ceph_pool: to("cluster:CephPool", field("name")),

  node_config: to("node:Options", node),
  dns: to("node:Dns", node),
  hosts: to("node:Hosts", node),
  time: to("node:Time", node),
  certificate: withSecret(to("node:Certificate", node), "privateKey"),
  acme_certificate: to("node:AcmeCertificate", node),
  apt_repository: to(
    "node:AptRepository",
    (state) => `${state.get("node")}${state.get("filePath")}:${state.get("index")}`,
  ),
  apt_standard_repository: to("node:AptRepository", joined("node", "handle")),
  node_disk_zfs: to("node:Zpool", onNode),
};

/** Throws, with what to do, for a resource that cannot be carried over. */
export function counterpartOf({ kind, values }: Entry): Counterpart {
  const rule = Object.hasOwn(RULES, kind) ? RULES[kind] : undefined;
  if (rule) return rule(new State(values));
  throw new Error(
    'This version knows no counterpart for its type. Keep it with the other provider, or look for it with "pulumi-proxmox discover --all".',
  );
}
