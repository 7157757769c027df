import { type Config, type Fields, toConfig } from "../../fields";
import { type Context, type PlainDefinition, type PlainKind, type Review, type Write, resource } from "../../lifecycle";
import { type Params, type Pve, url } from "../../pve";
import { onEachNode } from "../node/common";
import { apiPath } from "./api-path";
import { type Touched, applyOnNode, holdingNode } from "./apply";
import type { Role } from "./blame";
import { type Place, dynamicMethod, limitedBy, pathOf, updateInterface } from "./edit";
import type { Fault } from "./faults";
import type { identity } from "./fields";
import { type NodeFile, describeStaged, portsOf, readNodeFile, whereToSettle } from "./node-file";
import { selfApplying, shared } from "./self-applying";

type Identity = ReturnType<typeof identity>;

export interface InterfaceDefinition<F extends Fields> extends Omit<PlainDefinition<F>, "api"> {
  /** PVE's word for the kind. */
  type: string;
  review?(review: Review<F>): void;
  /** Adds virtual keys to a read. */
  extend?(pve: Pve, place: Place): Promise<Config>;
  /** Parameters that depend on the other interfaces. It runs right before the write. */
  extraParams?(pve: Pve, place: Place, write: Write<F>): Promise<Params>;
  /** Throws if the interface must stay. */
  checkDeletion?(file: NodeFile, name: string): void;
}

const PREVIEWED = Symbol("each node's interfaces, as one preview sees them");

export function interfaceKind<F extends Fields & Identity>(
  name: string,
  definition: InterfaceDefinition<F>,
): PlainKind {
  const kind = definition as unknown as InterfaceDefinition<Identity>;
  const { type } = kind;
  return resource<Identity>(`network:${name}`, {
    ...kind,
    api: (pve, context) =>
      selfApplying<Identity, Touched>({
        subject: (place) => place.name,
        async read(place) {
          const live = await readInterface(pve, place, type);
          return live && { ...live, ...(await kind.extend?.(pve, place)) };
        },
        create: (place, write) => async (steady) => {
          const extra = await kind.extraParams?.(steady, place, write);
          await steady.post(url`/nodes/${place.node}/network`, { iface: place.name, type, ...write.set, ...extra });
        },
        update: (place, write) => async (steady, touched) => {
          const extra = await kind.extraParams?.(steady, place, write);
          await updateInterface(steady, place, { ...write.params, ...extra }, touched);
        },
        delete: (place, live) => async (steady, touched) => {
          await checkDeletion(steady, place, kind, toConfig(live));
          touched.set(place.name, toConfig(live));
          await steady.delete(pathOf(place));
        },
        roleIn: (fault, place, object) => roleIn(fault, place.name, object),
        async submit(edit, { node }, { inputs }) {
          if (isDeferred(inputs)) await holdingNode(pve, node, () => edit.stage(pve, new Map()));
          else await applyOnNode(pve, node, edit);
        },
        list: () =>
          onEachNode(pve, async (node) => {
            const { interfaces } = await readNodeFile(pve, node);
            return [...interfaces].flatMap(([iface, settings]) => (settings.type === type ? { name: iface } : []));
          }),
        async review(review) {
          reviewAddresses(review);
          kind.review?.(review);
          await reviewNode(context, review);
        },
      }),
  });
}

function roleIn(fault: Fault, name: string, { config, isDeleted }: { config: Config; isDeleted: boolean }): Role {
  if (fault.kind === "dnsmasq") return "victim";
  if (fault.kind !== "links") return "bystander";
  if (fault.named.includes(name)) return "cause";
  const shown = fault.file.interfaces.get(name);
  const isDown = !isDeleted && shown?.autostart !== undefined && shown.active === undefined;
  const hasBadPort = portsOf(config).some((port) => fault.named.includes(port));
  return fault.isLocated && !isDown && !hasBadPort ? "bystander" : "suspect";
}

const isDeferred = (inputs: object): boolean => "apply" in inputs && inputs.apply === false;

async function readInterface(pve: Pve, place: Place, type: string): Promise<Config | undefined> {
  const { node, name } = place;
  const reply = await pve.getIfExists<object>(pathOf(place));
  if (!reply) {
    const { changes = "" } = await readNodeFile(pve, node);
    if (!changes.split("\n").some((line) => /^-iface\s+(\S+)/.exec(line)?.[1] === name)) return undefined;
    throw new Error(
      `${name} still exists on ${node}, but its deletion is among the staged changes. ${whereToSettle(node)}.`,
    );
  }
  const { active, exists, priority, altnames, ...live } = toConfig(reply);
  if (live.type === type) return live;
  throw new Error(
    `${name} on ${node} has the type ${live.type}, not ${type}. Use another name, or the resource for that type.`,
  );
}

async function checkDeletion(
  pve: Pve,
  { node, name }: Place,
  kind: InterfaceDefinition<Identity>,
  live: Config,
): Promise<void> {
  const mayCarryApi = live.cidr ?? live.cidr6 ?? live.ovs_bridge;
  if (!mayCarryApi && !kind.checkDeletion) return;
  const file = await readNodeFile(pve, node, [name]);
  const address = (await apiPath(pve, file)).get(name);
  if (address) {
    throw new Error(
      `${name} carries the API of ${node} (${address}), and deleting it would cut the node off. Move the address ` +
        "first, or set the resource option retainOnDelete to leave the interface as it is.",
    );
  }
  kind.checkDeletion?.(file, name);
}

const FAMILIES = [
  { suffix: "", address: "ipv4", gateway: "gateway4" },
  { suffix: "6", address: "ipv6", gateway: "gateway6" },
];

function reviewAddresses({ before, plan, isStated, isUnknown, refuse }: Review<Identity>): void {
  if (plan.changes.length === 0) return;
  for (const { suffix, address, gateway } of FAMILIES) {
    if (plan.target[`cidr${suffix}`] || isUnknown(address)) continue;
    if (isStated(gateway)) refuse(gateway, `needs an address in ${address}.`);
    const method = dynamicMethod(before, suffix);
    if (method === undefined) continue;
    refuse(
      address,
      `comes from "${method}" now, which PVE's API turns off with any update, and the address would be lost. ` +
        "Declare a static address, or make this change in /etc/network/interfaces by hand.",
    );
  }
}

async function reviewNode({ pve, preview }: Context, review: Review<Identity>): Promise<void> {
  const { inputs, before, plan, creating, unknown, warn } = review;
  const { node, name } = inputs;
  const matters = unknown.length > 0 || plan.changes.some(({ key }) => key !== "comments");
  if (!preview || node === undefined || (!creating && !matters && plan.changes.length === 0)) return;

  const listed = await shared(pve, PREVIEWED, node, () => readNodeFile(pve, node));
  // The list may hide a bridge, this one too.
  const own = creating || name === undefined ? [] : [[name, before] as const];
  const file = { ...listed, interfaces: new Map([...own, ...listed.interfaces]) };
  const mtu = plan.changes.find(({ key }) => key === "mtu");
  const limited = mtu && name && !creating ? limitedBy(file, name, mtu.after) : [];
  if (limited.length > 0) warn("mtu", `also lowers the MTU of ${limited.join(", ")}, for which PVE allows no more.`);
  if (isDeferred(inputs)) return;
  if (file.changes) warn([], describeStaged(file));
  if (!matters) return;
  const path = await apiPath(pve, file);
  const carrier = [name ?? "", ...portsOf(plan.target), ...limited].find((candidate) => path.has(candidate));
  if (path.size === 0 && file.listsNoBridge) {
    warn(
      [],
      `PVE shows this login no bridge of ${node}, so the preview cannot tell whether this change touches the API's ` +
        "interface. Give it SDN.Audit on /sdn/zones/localnetwork.",
    );
  }
  if (carrier === undefined) return;
  warn(
    [],
    `${carrier} carries the API of ${node} (${path.get(carrier)}). A mistake here cuts off the node and this run: ` +
      "have its console at hand, or set apply: false to stage the change only.",
  );
}
