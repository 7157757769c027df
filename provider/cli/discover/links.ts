import { type Path, formatPath } from "../../fields";
import { type Found, isGuestKind } from "./survey";

export type Named = Found & { name: string };

/** A value that stands for an output of another resource that is imported with it. */
export interface Link {
  target: Named;
  output: string;
}

/** A field, by its kind and its path without positions, names an object of these kinds. */
interface Rule {
  field: RegExp;
  kinds: RegExp;
  /** The target's output that holds the value, and how to tell it from what an import gives. */
  output?: string;
  keyOf?: (target: Found) => unknown;
}

const guests = {
  kinds: /^index:(VirtualMachine|Container)$/,
  output: "vmId",
  keyOf: ({ id }: Found) => Number(id),
};

const RULES: Rule[] = [
  { field: /^(?!index:(VirtualMachine|Container) )\S+ (vmId|vmIds|exclude)$/, ...guests },
  { field: /^(index:\w+|cluster:BackupJob) pool$/, kinds: /^index:Pool$/ },
  { field: /[ .](storage|stateStorage)$/, kinds: /^storage:(?!File$|Download$|OciImage$|Volume$)/ },
  { field: /[ .]bridge$/, kinds: /^(network:(Ovs)?Bridge|sdn:Vnet)$/ },
  { field: /^network:\w+ (ports|members|parent)$/, kinds: /^network:/ },
  { field: / pciDevices\.\w+\.mapping$/, kinds: /^cluster:PciMapping$/ },
  { field: / usbDevices\.\w+\.mapping$/, kinds: /^cluster:UsbMapping$/ },
  { field: / virtiofs\.\w+\.mapping$/, kinds: /^cluster:DirectoryMapping$/ },
  { field: /^(access:\w+ user|notifications:\w+ mailToUsers)$/, kinds: /^access:User$/ },
  { field: /^access:\w+ groups?$/, kinds: /^access:Group$/ },
  { field: /^access:Acl role$/, kinds: /^access:Role$/ },
  { field: /^access:Acl token$/, kinds: /^access:Token$/, output: "fullId", keyOf: ({ id }) => id },
  { field: /^access:\w+ realm$/, kinds: /^access:\w+Realm$/ },
  { field: / rules\.securityGroup$/, kinds: /^firewall:SecurityGroup$/ },
  { field: /^sdn:Address vnet$/, kinds: /^sdn:Subnet$/, output: "vnet", keyOf: ({ inputs }) => inputs.vnet },
  { field: /^sdn:FabricPeer node$/, kinds: /^sdn:FabricNode$/, output: "node", keyOf: ({ inputs }) => inputs.node },
  { field: / vnet$/, kinds: /^sdn:Vnet$/ },
  { field: /^sdn:\w+ zone$/, kinds: /^sdn:\w+Zone$/ },
  { field: /^sdn:\w+ controller$/, kinds: /^sdn:\w+Controller$/ },
  { field: /^sdn:\w+ fabric$/, kinds: /^sdn:Fabric$/ },
  { field: /^sdn:\w+ ipam$/, kinds: /^sdn:Ipam$/ },
  { field: /^sdn:\w+ (dns|reverseDns)$/, kinds: /^sdn:Dns$/ },
  { field: /^ha:Guest group$/, kinds: /^ha:Group$/ },
  { field: /^notifications:Matcher targets$/, kinds: /^notifications:(?!Matcher$)/ },
  { field: /^node:AcmeCertificate account$/, kinds: /^cluster:AcmeAccount$/ },
  { field: /^node:AcmeCertificate domains\.plugin$/, kinds: /^cluster:AcmePlugin$/ },
  { field: /^ha:Rule resources$/, kinds: /^ha:Guest$/, output: "sid", keyOf: ({ id }) => Number(id) },
];

/** An interface is known by its name only on its own node. */
const isInReach = (holder: Found, target: Found): boolean =>
  isGuestKind(target) || target.inputs.node === undefined || target.inputs.node === holder.inputs.node;

/** Gives the resource that a value names, going by what the field means and never by the text alone. */
export function linker(resources: readonly Named[]): (holder: Named, path: Path, value: unknown) => Link | undefined {
  const indexes = RULES.map(({ kinds, keyOf = ({ inputs }) => inputs.name }) => {
    const index = new Map<unknown, Named[]>();
    for (const target of resources.filter(({ token }) => kinds.test(token)))
      index.set(keyOf(target), [...(index.get(keyOf(target)) ?? []), target]);
    return index;
  });
  return (holder, path, value) => {
    const field = `${holder.token} ${formatPath(path.filter((step) => typeof step === "string"))}`;
    const position = RULES.findIndex((rule) => rule.field.test(field));
    const { output = "name" } = RULES[position] ?? {};
    // HA spells a guest `vm:100` or `ct:100`.
    const key = output === "sid" ? Number(String(value).replace(/^\w+:/, "")) : value;
    const [target, rival] = indexes[position]?.get(key)?.filter((each) => isInReach(holder, each)) ?? [];
    return target && !rival && target !== holder ? { target, output } : undefined;
  };
}
