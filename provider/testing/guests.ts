import { createHash } from "node:crypto";
import { type Config, type Tree, isCidr, isLeaf, rootOf, spotsIn, valueAt, withValue } from "../fields";
import { type Origin, type ResourceKind, emptyLedger } from "../lifecycle";
import { Planning, Program } from "../lifecycle/program";
import { origin } from "../resources/container/create";
import { STARTING_VALUES } from "../resources/vm/configure";
import { drive, isDriveKey } from "../resources/vm/drive-format";
import { NODE, STORAGE } from "./made-up";
import { withoutServer } from "./review";

const isVm = ({ token }: ResourceKind): boolean => token === "index:VirtualMachine";
export const isGuest = (kind: ResourceKind): boolean => isVm(kind) || kind.token === "index:Container";

const SOURCE_VOLUME = "disk-of-the-source";
const disk = { storage: STORAGE, size: "64M" };
const networks = { net0: { bridge: "vmbr0" } };
const USUAL_VM = {
  disks: { scsi0: disk },
  networks,
  agent: { enabled: true },
};
const USUAL_CONTAINER = { rootfs: disk, networks: { net0: { ...networks.net0, ipv4: "dhcp" } } };

const scratch = (kind: ResourceKind, inputs: Tree): Config => (isVm(kind) ? STARTING_VALUES : origin(inputs));

function configOf(kind: ResourceKind, inputs: Tree): Config {
  const program = new Program(kind.fields, inputs);
  const live = scratch(kind, inputs);
  return new Planning(kind, withoutServer.settings, program, program).plan({ ...emptyLedger(), baseline: live, live })
    .target;
}

/** What can be cloned: the templates that the test describes, and the program's own guests. */
export class Templates {
  private readonly made: { values: Tree; config: Config }[] = [];

  constructor(private readonly described: Readonly<Record<string, object>>) {}

  add(values: Tree, config: Config): void {
    this.made.push({ values, config });
  }

  find(kind: ResourceKind, { vmId, name }: Tree): Config | undefined {
    const fits = (values: Tree): boolean => (vmId === undefined ? values.name === name : values.vmId === vmId);
    const described = Object.entries(this.described)
      .map(([key, inputs]): Tree => ({ name: key, ...inputs }))
      .find(fits);
    return described ? configOf(kind, described) : this.made.find(({ values }) => fits(values))?.config;
  }
}

/** `assumed` is what an unseen source is taken to have. It fills the outputs, and no check relies on it. */
export type Start = Origin & { assumed?: Config };

export function startOfGuest(
  kind: ResourceKind,
  { values, defaultName, unknown }: Program,
  templates: Templates,
  exists: boolean,
): Start {
  const name = defaultName && { [isVm(kind) ? "name" : "hostname"]: defaultName };
  const hasSource = exists || values.clone || values.restore || unknown.some(([field]) => field === "clone");
  if (!hasSource) return { config: { ...scratch(kind, values), ...name }, complete: true };
  const template = values.clone ? templates.find(kind, values.clone as Tree) : undefined;
  const source = template ?? configOf(kind, isVm(kind) ? USUAL_VM : USUAL_CONTAINER);
  const inherited = Object.entries(source)
    .filter(([key]) => !/^(template|@(vmid|node|pool|started))$/.test(key))
    .map(([key, raw]) => [key, isVm(kind) && isDriveKey(key) ? withVolume(raw) : raw] as const);
  const config = { ...Object.fromEntries(inherited), ...name };
  return template ? { config, complete: true } : { config: { ...name }, complete: false, assumed: config };
}

/** A template's disks exist, so each has a volume. */
function withVolume(raw: string): string {
  const { file, storage = STORAGE, ...parts } = drive.parse(raw);
  return file ? raw : drive.print({ ...parts, file: `${storage}:${SOURCE_VOLUME}` });
}

/** Fills in what PVE would choose. The same program always gets the same values. */
export function madeUpGuest(kind: ResourceKind, planned: Tree, config: Config, vmId: number): Tree {
  const hex = (seed: string): string => createHash("sha256").update(`${vmId} ${seed}`).digest("hex");
  const uuid = (seed: string): string => hex(seed).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
  let values: Tree = { ...planned, vmId };
  let volumes = 0;
  const storage = (valueAt(planned, ["clone", "storage"]) as string | undefined) ?? STORAGE;
  const choices: Record<string, (device: Tree, slot: string) => unknown> = {
    node: () => (planned.allowedNodes as string[] | undefined)?.[0] ?? NODE,
    started: () => !planned.template,
    macAddress: (_, slot) => `BC:24:11${hex(slot).slice(0, 6).replace(/../g, ":$&").toUpperCase()}`,
    uuid: () => uuid("smbios"),
    storage: () => storage,
    size: () => disk.size,
    volume: (device) =>
      device.hostPath ? undefined : `${(device.storage as string | undefined) ?? storage}:vm-${vmId}-disk-${volumes++}`,
  };
  for (const spot of spotsIn(rootOf(kind.fields), config)) {
    const { path } = spot;
    const isChosen =
      isLeaf(spot) && spot.node.role === "option" && (spot.node.options.generated ?? spot.node.options.always);
    const known = valueAt(values, path);
    const isOpen = known === undefined || (typeof known === "string" && known.endsWith(SOURCE_VOLUME));
    if (!isChosen || !isOpen) continue;
    const value = choices[String(path.at(-1))]?.(valueAt(values, path.slice(0, -1)) as Tree, String(path.at(-2)));
    if (value !== undefined) values = withValue(values, path, value);
  }
  return values.started ? withAddresses(values, vmId) : values;
}

/** A card has its static addresses, or else a lease from a range that is reserved for examples. */
function withAddresses(values: Tree, vmId: number): Tree {
  const interfaces = Object.entries(values.networks as Record<string, Tree>).map(([slot, card], index) => {
    const { ipv4, ipv6 } = (valueAt(values, ["cloudInit", "ipConfig", slot]) as Tree | undefined) ?? card;
    const fixed = (address: unknown): string | undefined =>
      typeof address === "string" && isCidr(address) ? address.replace(/\/.*/, "") : undefined;
    return {
      name: `eth${index}`,
      network: slot,
      macAddress: card.macAddress,
      ipv4Addresses: [fixed(ipv4) ?? `198.51.100.${1 + ((vmId - 1 + 100 * index) % 254)}`],
      ipv6Addresses: [fixed(ipv6) ?? []].flat(),
    };
  });
  const [ipv4Address] = interfaces.flatMap(({ ipv4Addresses }) => ipv4Addresses);
  const [ipv6Address] = interfaces.flatMap(({ ipv6Addresses }) => ipv6Addresses);
  return { ...values, interfaces, ...(ipv4Address && { ipv4Address }), ...(ipv6Address && { ipv6Address }) };
}
