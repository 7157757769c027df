import { RULES, counterpartOf } from "../../provider/cli/migrate/counterparts";
import { fromPulumi } from "../../provider/cli/migrate/pulumi";
import { fromTerraformState } from "../../provider/cli/migrate/terraform";
import { resources } from "../../provider/resources";
import { pulumiResource, pulumiStack, terraformResource, terraformState } from "./states";

const node = { node_name: "pve1" };
const lab = { id: "lab" };
const mesh = { id: "mesh/pve1", fabric_id: "mesh", node_id: "pve1" };

/** The example in the kind's own documentation. */
const documented = undefined;

/** Terraform's type, its state, our kind, our id, and the type in version 7 of the bridge. */
// prettier-ignore
const rows: [string, object, string, string?, string?][] = [
  ["vm", { id: "100", vm_id: 100 }, "index:VirtualMachine", documented, "VM/virtualMachine:VirtualMachine"],
  ["vm2", { id: 100 }, "index:VirtualMachine", documented, "VM/virtualMachine2:VirtualMachine2"],
  ["cloned_vm", { id: 100 }, "index:VirtualMachine", documented, "VM/clonedVirtualMachine:ClonedVirtualMachine"],
  ["container", { id: "100" }, "index:Container", documented, "CT/container:Container"],
  ["vm_qemu", { id: "pve1/qemu/100", vmid: 0 }, "index:VirtualMachine"],
  ["lxc", { id: "pve1/lxc/100" }, "index:Container"],
  ["lxc_guest", { id: "pve1/lxc/100" }, "index:Container"],
  ["pool", { pool_id: "k8s" }, "index:Pool", documented, "Permission/pool:Pool"],
  ["pool", { id: "pools/k8s", poolid: "k8s" }, "index:Pool"],
  ["pool_membership", { pool_id: "k8s", vm_id: 100, storage_id: null }, "index:PoolMember", documented, "Pool/membership:Membership"],
  ["pool_membership", { pool_id: "k8s", vm_id: null, storage_id: "data" }, "index:PoolMember", "k8s/storage/data"],
  ["user", { user_id: "ann@pve", acl: [] }, "access:User", documented, "Permission/user:User"],
  ["group", { group_id: "admins" }, "access:Group", documented, "Permission/group:Group"],
  ["role", { role_id: "Operator" }, "access:Role", documented, "Permission/role:Role"],
  ["acl", { path: "/vms/100/", role_id: "PVEVMUser", user_id: "ann@pve" }, "access:Acl", documented, "index/acl:Acl"],
  ["acl", { path: "/", role_id: "PVEAuditor", user_id: null, token_id: "ci@pve!deploy" }, "access:Acl", "/:PVEAuditor:ci@pve!deploy"],
  ["user_token", { user_id: "ci@pve", token_name: "deploy" }, "access:Token", documented, "User/token:Token"],
  ["realm_ldap", { realm: "corp" }, "access:LdapRealm", documented, "Realm/ldap:Ldap"],
  ["realm_openid", { realm: "sso" }, "access:OpenIdRealm"],
  ["cluster_firewall", { id: "cluster-firewall" }, "firewall:Options", documented, "Network/firewall:Firewall"],
  ["node_firewall", node, "firewall:Options", "node/pve1", "Node/firewall:Firewall"],
  ["firewall_options", { ...node, container_id: 100 }, "firewall:Options", "vm/100", "Network/firewallOptions:FirewallOptions"],
  ["firewall_rules", { ...node, vm_id: 100 }, "firewall:RuleSet", documented, "Network/firewallRules:FirewallRules"],
  ["firewall_rules", { ...node, vm_id: 0, container_id: null }, "firewall:RuleSet", "node/pve1"],
  ["firewall_rules", { node_name: "" }, "firewall:RuleSet", "cluster"],
  ["firewall_alias", { name: "office" }, "firewall:Alias", documented, "Network/firewallAlias:FirewallAlias"],
  ["firewall_ipset", { ...node, vm_id: 100, name: "admins" }, "firewall:IpSet", "vm/100/admins", "Network/firewallIPSet:FirewallIPSet"],
  ["cluster_firewall_security_group", { name: "web" }, "firewall:SecurityGroup", documented, "Network/firewallSecurityGroup:FirewallSecurityGroup"],
  ["file", { ...node, id: "local:iso/installer.iso" }, "storage:File", documented, "Storage/file:File"],
  ["download_file", { ...node, id: "local:import/ubuntu-2404.qcow2" }, "storage:Download", documented, "Download/file:File"],
  ["oci_image", { ...node, id: "local:vztmpl/nginx.tar" }, "storage:OciImage", documented, "Oci/image:Image"],
  ["storage_iso", { pve_node: "pve1", id: "local:iso/a.iso" }, "storage:Download", "pve1/local:iso/a.iso"],
  ["cloud_init_disk", { pve_node: "pve1", id: "local:iso/installer.iso" }, "storage:File"],
  ["storage_directory", { id: "media" }, "storage:Directory", documented, "Storage/directory:Directory"],
  ["storage_lvm", { id: "san" }, "storage:Lvm", documented, "Storage/lVM:LVM"],
  ["storage_lvmthin", { id: "local-lvm" }, "storage:LvmThin", documented, "Storage/lVMThin:LVMThin"],
  ["storage_zfspool", { id: "local-zfs" }, "storage:ZfsPool", documented, "Storage/zFSPool:ZFSPool"],
  ["storage_nfs", { id: "nas" }, "storage:Nfs", documented, "Storage/nFS:NFS"],
  ["storage_cifs", { id: "office" }, "storage:Cifs", documented, "Storage/cIFS:CIFS"],
  ["storage_pbs", { id: "pbs" }, "storage:BackupServer", documented, "Storage/pBS:PBS"],
  ["network_linux_bridge", { ...node, name: "vmbr2" }, "network:Bridge", documented, "Network/networkBridge:NetworkBridge"],
  ["network_linux_bond", { ...node, name: "bond0" }, "network:Bond"],
  ["network_linux_vlan", { ...node, name: "vmbr0.20" }, "network:Vlan", documented, "Network/networkVlan:NetworkVlan"],
  ["sdn_zone_simple", lab, "sdn:SimpleZone", documented, "SDNZone/simple:Simple"],
  ["sdn_zone_vlan", lab, "sdn:VlanZone", documented, "SDNZone/vlan:Vlan"],
  ["sdn_zone_qinq", lab, "sdn:QinqZone", documented, "SDNZone/qinq:Qinq"],
  ["sdn_zone_vxlan", lab, "sdn:VxlanZone", documented, "SDNZone/vxlan:Vxlan"],
  ["sdn_zone_evpn", lab, "sdn:EvpnZone", documented, "SDNZone/evpn:Evpn"],
  ["sdn_vnet", { id: "web" }, "sdn:Vnet", documented, "Sdn/vnet:Vnet"],
  ["sdn_subnet", { id: "lab-198.51.100.0-24", vnet: "web", cidr: "198.51.100.0/24" }, "sdn:Subnet", documented, "Sdn/subnet:Subnet"],
  ["sdn_controller_evpn", { id: "evpn1" }, "sdn:EvpnController"],
  ["sdn_fabric_openfabric", { id: "mesh" }, "sdn:Fabric", documented, "SDNFabric/openFabric:OpenFabric"],
  ["sdn_fabric_ospf", { id: "mesh" }, "sdn:Fabric", documented, "SDNFabric/oSPF:OSPF"],
  ["sdn_fabric_node_openfabric", mesh, "sdn:FabricNode", documented, "Sdn/fabric/node/openfabric:Openfabric"],
  ["sdn_fabric_node_ospf", mesh, "sdn:FabricNode", documented, "Sdn/fabric/node/ospf:Ospf"],
  ["haresource", { id: "ct:100", resource_id: "ct:100" }, "ha:Guest", documented, "HA/hAResource:HAResource"],
  ["hagroup", { group: "fast" }, "ha:Group", documented, "HA/hAGroup:HAGroup"],
  ["harule", { rule: "db-nodes" }, "ha:Rule"],
  ["cluster_options", {}, "cluster:Options", documented, "Cluster/options:Options"],
  ["backup_job", { id: "nightly" }, "cluster:BackupJob"],
  ["replication", { id: "100-0" }, "cluster:ReplicationJob"],
  ["metrics_server", { name: "influx" }, "cluster:MetricsServer", documented, "Metrics/metricsServer:MetricsServer"],
  ["hardware_mapping_pci", { name: "gpu" }, "cluster:PciMapping", documented, "Hardware/mapping/pci:Pci"],
  ["hardware_mapping_usb", { name: "zigbee" }, "cluster:UsbMapping", documented, "Hardware/mapping/usb:Usb"],
  ["hardware_mapping_dir", { name: "media" }, "cluster:DirectoryMapping", documented, "Hardware/mapping/dir:Dir"],
  ["acme_account", { name: null }, "cluster:AcmeAccount", documented, "index/acmeAccount:AcmeAccount"],
  ["acme_dns_plugin", { plugin: "cloudflare" }, "cluster:AcmePlugin", documented, "index/acmeDnsPlugin:AcmeDnsPlugin"],
  ["ceph_pool", { ...node, id: "pve1/guests", name: "guests" }, "cluster:CephPool"],
  ["node_config", node, "node:Options"],
  ["dns", node, "node:Dns", documented, "index/dNS:DNS"],
  ["hosts", node, "node:Hosts", documented, "index/hosts:Hosts"],
  ["time", node, "node:Time", documented, "index/time:Time"],
  ["certificate", node, "node:Certificate", documented, "index/certifi:Certifi"],
  ["acme_certificate", node, "node:AcmeCertificate", documented, "Acme/certificate:Certificate"],
  ["apt_repository", { node: "pve1", file_path: "/etc/apt/sources.list", index: 0 }, "node:AptRepository", "pve1/etc/apt/sources.list:0", "Apt/repository:Repository"],
  ["apt_standard_repository", { node: "pve1", handle: "no-subscription" }, "node:AptRepository", documented, "Apt/standard/repository:Repository"],
  ["node_disk_zfs", { ...node, name: "tank" }, "node:Zpool"],
];

const kindOfType = (type: string) => fromPulumi(pulumiStack([pulumiResource(type, "x", {})])).entries[0].kind;

test("each type gives an id that its counterpart takes", async () => {
  for (const [type, attributes, token, id, version7] of rows) {
    const kind = resources.find((candidate) => candidate.token === token);
    const [entry] = fromTerraformState(terraformState(terraformResource(`proxmox_${type}`, "x", attributes))).entries;
    const { targets } = counterpartOf(entry);
    expect({ [type]: targets }).toEqual({ [type]: [{ token, id: id ?? kind.importId }] });
    if (id) await kind.checkId(undefined, id);
    if (version7) expect(kindOfType(`proxmoxve:${version7}`)).toBe(type);
  }
  const untested = Object.keys(RULES).filter((type) => !rows.some(([tested]) => tested === type));
  expect(untested).toEqual(["lxc_disk", "realm_sync", "sdn_applier"]);
});

test("the types of version 8 follow Terraform's", () => {
  const types = [
    "index/poolLegacy:PoolLegacy",
    "cluster/firewall/security/groupLegacy:GroupLegacy",
    "node/disk/zfs:Zfs",
  ];
  expect(types.map((type) => kindOfType(`proxmoxve:${type}`))).toEqual([
    "pool",
    "cluster_firewall_security_group",
    "node_disk_zfs",
  ]);
});

test("every type that is an alias of a guest is imported as that guest too", () => {
  const aliases = resources.flatMap(({ token, predecessor }) => predecessor?.types.map((type) => [type, token]) ?? []);
  expect(aliases).toHaveLength(10);
  for (const [type, token] of aliases) {
    const [entry] = fromPulumi(pulumiStack([pulumiResource(type, "x", { id: "100" })])).entries;
    expect(counterpartOf(entry).targets).toEqual([{ token, id: "100" }]);
  }
});

test("a backup archive has no counterpart", () => {
  const archive = terraformResource("proxmox_virtual_environment_file", "x", { ...node, id: "local:backup/a.vma.zst" });
  expect(() => counterpartOf(fromTerraformState(terraformState(archive)).entries[0])).toThrow(/use it by that id/);
});
