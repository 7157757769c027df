import { type Config, type Values, isVirtual } from "../../fields";
import type { Context, Job } from "../../lifecycle";
import type { Pve } from "../../pve";
import { storagesOn } from "../shared/storages";
import { type CreateParams, authorizedKeys } from "../guest";
import type { ContainerFields } from "./fields";
import { type RawLine, lxcLinesIn } from "./lxc-lines";
import { isMountKey, mountFormat, mountParameter, mountsIn, parseMount } from "./mount-format";
import { isNicKey, nicFormat, nicParameter } from "./networks";

export const origin = (inputs: Values<ContainerFields>, source?: Config): Config =>
  source ? cloned(source, inputs.clone?.storage) : startingValues(inputs);

function startingValues({ unprivileged = true, rootfs }: Values<ContainerFields>): Config {
  // Nesting would hand a privileged container the node's /proc and /sys.
  return {
    memory: "512",
    swap: "512",
    // A size is a minimum, so a starting value would win over a smaller one.
    ...(rootfs?.size === undefined && { rootfs: "size=4G" }),
    unprivileged: "1",
    ...(unprivileged && { features: "nesting=1" }),
  };
}

/** A source's config as its clone will have it: the volumes and MAC addresses are new. */
function cloned(config: Config, storage: string | undefined): Config {
  const entries = Object.entries(config).map(([key, raw]): [string, string] => {
    if (isNicKey(key)) {
      const { hwaddr, ...nic } = nicFormat.parse(raw);
      return [key, nicFormat.print(nic)];
    }
    if (!isMountKey(key)) return [key, raw];
    const { volume, ...mount } = parseMount(raw);
    return [key, mountFormat.print({ ...mount, ...(storage && { storage }) })];
  });
  const { lxc = "[]", ...options } = Object.fromEntries(entries);
  return { ...options, ...lxcLinesIn(JSON.parse(lxc) as RawLine[]) };
}

/** The node's only storage for containers, or else what to tell the user. */
export async function onlyStorage(pve: Pve, node: string): Promise<{ storage: string } | { problem: string }> {
  const storages = [...(await storagesOn(pve, node)).values()];
  const names = storages
    .filter(({ content }) => content.split(",").includes("rootdir"))
    .map(({ storage }) => storage)
    .sort();
  if (names[0] && names.length === 1) return { storage: names[0] };
  return {
    problem:
      names.length > 1
        ? `is required, as ${node} has several storages for containers. Use one of: ${names.join(", ")}.`
        : `cannot be chosen: this login sees no storage on ${node} with the content type "rootdir". Add that type to one.`,
  };
}

async function rootStorage(pve: Pve, node: string, declared: string | undefined): Promise<string> {
  const found = declared === undefined ? await onlyStorage(pve, node) : { storage: declared };
  if ("problem" in found) throw new Error(`rootfs.storage ${found.problem}`);
  return found.storage;
}

export async function createParams({ pve }: Context, job: Job<ContainerFields>, node: string): Promise<CreateParams> {
  const { restore, osTemplate = "", password, sshKeys, unprivileged, rootfs } = job.inputs;
  const storage = await rootStorage(pve, node, restore?.storage ?? rootfs?.storage);
  if (restore) {
    // Naming any mount here would make PVE drop the archive's mount points, and pour their files into the root.
    const params = {
      restore: true,
      ostemplate: restore.archive,
      storage,
      unique: restore.unique || undefined,
      unprivileged,
    };
    return { params, storages: [storage] };
  }

  const { target } = job.plan();
  // A login with rights on a pool alone may not set tags yet. And SDN would register a card under the temporary name,
  // so cards come with the real one, except for an OCI image, whose cards PVE adapts at create.
  const isLater = (key: string): boolean =>
    /^(tags|template|hostname)$/.test(key) || (isNicKey(key) && !osTemplate.endsWith(".tar"));
  const options = Object.entries(target)
    .filter(([key]) => !isVirtual(key) && !isMountKey(key) && !isLater(key))
    .map(([key, raw]): [string, string] => [key, isNicKey(key) ? nicParameter(key, raw) : raw]);
  // PVE would unpack the template into any volume that is mounted, so those that hold data already are mounted afterwards.
  const mounts = mountsIn(target)
    .filter(([, { volume, hostPath }]) => volume === undefined && hostPath === undefined)
    .map(([key, mount]) => [key, { storage, ...mount }] as const);
  return {
    params: {
      ...Object.fromEntries([
        ...options,
        ...mounts.map(([key, mount]): [string, string] => [key, mountParameter(mount)]),
      ]),
      ostemplate: osTemplate,
      password,
      "ssh-public-keys": sshKeys && authorizedKeys.encode(sshKeys),
    },
    storages: [...new Set(mounts.map(([, mount]) => mount.storage))],
  };
}
