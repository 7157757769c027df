import {
  type Values,
  formatSize,
  group,
  identifier,
  int,
  list,
  matching,
  oneOf,
  output,
  setting,
  text,
} from "../../fields";
import { type Inspection, type Review, resource } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { node, onEachNode } from "./common";
import { atCreate, deletionFields, devicePath, diskTasks, refuseToErase, reviewDevices, warnOfErasure } from "./disks";
import { contentsOf } from "./zpool-contents";

const FEWEST_DISKS = {
  single: 1,
  mirror: 2,
  raid10: 4,
  raidz: 3,
  raidz2: 4,
  raidz3: 5,
  draid: 3,
  draid2: 4,
  draid3: 5,
};
const NOUN = "pool";

const poolName = matching(
  /^(?!(mirror|raidz|draid|spare)|log$)[a-z][a-z0-9._-]*[a-z0-9]$/i,
  'a name such as "tank" that does not start with mirror, raidz, draid or spare',
);

const fields = {
  node,
  name: identifier("name", "The pool's name.", poolName),
  raidLevel: setting(
    oneOf(...(Object.keys(FEWEST_DISKS) as (keyof typeof FEWEST_DISKS)[])),
    "How the disks are arranged (`raidlevel`). Needed at create.",
    atCreate,
  ),
  devices: setting(
    list(devicePath),
    "Unused disks or partitions (`devices`). Needed at create. Under `raid10`, each two in turn are a mirror.",
    atCreate,
  ),
  ashift: setting(int(9, 16), "The sector size as a power of two (`ashift`). PVE takes 12 if it is omitted.", atCreate),
  compression: setting(
    oneOf("on", "off", "gzip", "lz4", "lzjb", "zle", "zstd"),
    "How data is compressed (`compression`). PVE takes `on` if it is omitted.",
    atCreate,
  ),
  draid: group(
    "The shape of a dRAID (`draid-config`).",
    {
      data: setting(int(1), "Data disks in each redundancy group.", { required: true }),
      spares: setting(int(0), "Distributed spares.", { required: true }),
    },
    atCreate,
  ),
  ...deletionFields(NOUN),
  size: output("@size", text, "Its raw size."),
};

type Pool = { name: string; size: number };
const poolsOn = (pve: Pve, name: string): Promise<Pool[]> => pve.get(url`/nodes/${name}/disks/zfs`);
const findPool = async (pve: Pve, key: { node: string; name: string }): Promise<Pool | undefined> =>
  (await poolsOn(pve, key.node)).find(({ name }) => name === key.name);

function validate({ inputs: { raidLevel, devices, draid }, isUnknown, refuse }: Inspection<typeof fields>): void {
  if (draid && raidLevel && !raidLevel.startsWith("draid"))
    refuse("draid", "needs a raidLevel of draid, draid2 or draid3.");
  if (!raidLevel || !devices || isUnknown("devices")) return;
  const forShape = FEWEST_DISKS[raidLevel] - 2 + (draid?.data ?? 0) + (draid?.spares ?? 0);
  const fewest = Math.max(FEWEST_DISKS[raidLevel], forShape);
  const { length } = devices;
  if (new Set(devices).size < length) refuse("devices", "lists a disk twice.");
  else if (length < fewest) refuse("devices", `must hold at least ${fewest} for ${raidLevel}, not ${length}.`);
  else if (raidLevel === "single" && length > 1)
    refuse("devices", "must hold one disk for single. For more, use mirror.");
  else if (raidLevel === "raid10" && length % 2 === 1) refuse("devices", "must hold an even number for raid10.");
}

async function reviewCreate(pve: Pve, { inputs, isStated, isUnknown, refuse }: Review<typeof fields>): Promise<void> {
  for (const name of ["raidLevel", "devices"]) if (!isStated(name)) refuse(name, "is required for a new pool.");
  const { node: host, name, devices } = inputs;
  if (host === undefined || name === undefined || !devices || isUnknown("devices")) return;
  // A pool of that name is either about to be replaced, or the reason for a better error.
  if (await findPool(pve, { node: host, name })) return;
  const paths = devices.map((device, index) => [["devices", index], device] as const);
  await reviewDevices(pve, host, paths, refuse);
}

const layoutOf = ({ raidLevel, devices, ashift, compression, draid }: Values<typeof fields>) => ({
  raidlevel: raidLevel,
  devices: devices?.join(","),
  ashift,
  compression,
  "draid-config": draid && `data=${draid.data},spares=${draid.spares}`,
});

export const zpool = resource("node:Zpool", {
  description:
    "A ZFS pool on a node's own disks. It takes only unused disks, and is not deleted while it holds data. " +
    "To keep guests on it, add a `storage.ZfsPool`.",
  example: `new proxmox.node.Zpool("tank", { node: "pve1", raidLevel: "mirror", devices: ["/dev/sdb", "/dev/sdc"] });`,
  importId: "pve1/tank",
  fields,
  validate,
  api: (pve) => ({
    async read(key) {
      const pool = await findPool(pve, key);
      return pool && { "@size": formatSize(pool.size) };
    },
    create: (key, { inputs }) => diskTasks(pve, "zfs", NOUN).create(key, layoutOf(inputs)),
    async delete(key, { inputs: { eraseData, wipeDisks = true } }) {
      if (!(await findPool(pve, key))) return;
      if (!eraseData) refuseToErase(NOUN, key, await contentsOf(pve, key.node, key.name));
      await diskTasks(pve, "zfs", NOUN).delete(key, { "cleanup-disks": wipeDisks });
    },
    list: () =>
      onEachNode(pve, async (host) =>
        (await poolsOn(pve, host)).map(({ name }) => ({ name, builtIn: name === "rpool" })),
      ),
    async review(review) {
      if (review.creating) await reviewCreate(pve, review);
      warnOfErasure(review, NOUN);
    },
  }),
});
