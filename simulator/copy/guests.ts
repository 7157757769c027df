import { callerFor } from "../access/permissions";
import type { Cluster } from "../core";
import { Archive } from "../guests/archives";
import type { Config, Guest, RawLine } from "../guests/guest";
import { bridgeNeeded } from "../guests/hooks";
import { allVolumes, sectionsOf } from "../guests/kind";
import { bridgesOf, snippetsOf } from "../guests/loader";
import { reportNow } from "../guests/reports";
import { disksOf } from "../guests/snapshots";
import { addGuest, setRunning } from "../guests/store";
import { bridgeExists } from "../network";
import { guestOs } from "../qemu/guest-os";
import { bridgeAclPath } from "../sdn/store";
import { adoptStorages, splitVolumeId, storagesOf, volumesOf } from "../storage";
import { maySee } from "../storage/access";
import { readGuestFirewall } from "./firewall";
import { asText, at, type Part, type Replies, type Row, rowsIn, settingsIn } from "./format";
import { each, type Reader } from "./reader";
import { markUnread } from "./unread-guests";

const GUESTS = "/cluster/resources?type=vm";
const UNKNOWN_SIZE = 1024 ** 3;
const HOUR_MS = 3_600_000;

const pathOf = ({ node, type, vmid }: Row): string => at`/nodes/${node}/${type}/${vmid}`;
const isSnapshot = ({ name }: Row): boolean => name !== "current";

async function readGuest(reader: Reader, row: Row): Promise<unknown> {
  const [path, vmid] = [pathOf(row), Number(row.vmid)];
  const what = "Guests' configs";
  if (!reader.nodes.includes(asText(row.node))) return reader.note(what, "their node does not answer", vmid);
  return Promise.all([
    reader.get(`${path}/pending`, what, vmid),
    // Only this read has a container's `lxc.*` lines.
    row.type === "lxc" && reader.get(`${path}/config?current=1`, what, vmid),
    reader
      .rows(`${path}/snapshot`, "Snapshots", vmid)
      .then((rows) =>
        each(rows.filter(isSnapshot), ({ name }) => reader.get(path + at`/config?snapshot=${name}`, "Snapshots", vmid)),
      ),
    readGuestFirewall(reader, asText(row.type), vmid),
  ]);
}

const configIn = (row: unknown): Config =>
  Object.fromEntries(Object.entries(settingsIn(row, "lxc")).map(([key, value]) => [key, asText(value)]));
const rawLinesIn = (row: Row | undefined): RawLine[] => (Array.isArray(row?.lxc) ? (row.lxc as RawLine[]) : []);

function loadConfig(guest: Guest, replies: Replies, path: string): void {
  for (const { key, value, pending, delete: removal } of replies.rows(`${path}/pending`)) {
    const name = asText(key);
    if (name === "digest" || name === "lxc") continue;
    if (value !== undefined) guest.config[name] = asText(value);
    if (pending !== undefined) guest.pending[name] = asText(pending);
    if (removal) guest.pendingDelete.set(name, { force: removal === 2 });
  }
  guest.rawLines = rawLinesIn(replies.row(`${path}/config?current=1`));
  const snapshots = replies.rows(`${path}/snapshot`).filter(isSnapshot);
  for (const { name, ...listed } of snapshots.sort((a, b) => Number(a.snaptime) - Number(b.snaptime))) {
    const config = replies.row(path + at`/config?snapshot=${name}`);
    guest.snapshots.set(asText(name), configIn(config ?? settingsIn(listed, "vmstate")));
    if (rawLinesIn(config).length > 0) guest.snapshotRawLines.set(asText(name), rawLinesIn(config));
  }
  // No task in the copy would ever lift it.
  if (guest.config.lock && guest.config.lock !== "suspended") {
    replies.gaps.push(`Guest ${guest.vmid}: it is locked (${guest.config.lock}), but not in the copy`);
    delete guest.config.lock;
  }
}

/** PVE hides the storages that the login may not use. Any other that its list lacks is really gone. */
function addHiddenStorages(cluster: Cluster, login: string, guests: readonly Guest[]): void {
  const caller = callerFor(cluster, login);
  const disks = guests.flatMap(allVolumes).map(({ volid }) => volid);
  const hidden = [...disks, ...guests.flatMap(sectionsOf).flatMap(snippetsOf)].filter(
    (volid) => !maySee(caller, { id: splitVolumeId(volid)?.storageId ?? "" }),
  );
  adoptStorages(cluster, hidden);
}

/** PVE lists only the volumes that the login may use. A file that a readable list lacks is really missing. */
function completeVolumes(cluster: Cluster, replies: Replies, guest: Guest, listed: ReadonlySet<string>): void {
  const volumes = volumesOf(cluster);
  const hasStorage = (volid: string): boolean =>
    Boolean(storagesOf(cluster).find(splitVolumeId(volid)?.storageId ?? ""));
  const caller = callerFor(cluster, replies.login);
  const snippets = sectionsOf(guest).flatMap(snippetsOf);
  for (const { volid, size = UNKNOWN_SIZE } of [
    ...allVolumes(guest),
    ...snippets.map((volid) => ({ volid, size: 0 })),
  ]) {
    try {
      if (!hasStorage(volid) || volumes.find(guest.node, volid)) continue;
      const { content, storage } = volumes.parse(volid);
      if (content === "images" || !listed.has(storage.id)) volumes.add(guest.node, volid, { size });
      const listsAll = listed.has(storage.id) && caller.has(`/storage/${storage.id}`, "Datastore.Allocate");
      if (content === "images" && listsAll) {
        replies.gaps.push(`Guest ${guest.vmid}: its storage does not list ${volid}, but the copy has it`);
      }
    } catch {
      replies.gaps.push(`Guest ${guest.vmid}: the simulator cannot hold its volume ${volid}`);
      return;
    }
  }
  for (const [name, snapshot] of guest.snapshots) {
    for (const { volid } of disksOf(guest, snapshot)) if (hasStorage(volid)) volumes.snapshot(guest.node, volid, name);
  }
}

/** PVE hides the bridges that the login may not use, though guests need them. */
function addHiddenBridges(cluster: Cluster, login: string, guest: Guest): void {
  for (const bridge of sectionsOf(guest).flatMap(bridgesOf)) {
    if (bridgeExists(cluster, guest.node, bridge)) continue;
    const isVisible = callerFor(cluster, login).hasAny(bridgeAclPath(cluster, bridge), "SDN.Audit", "SDN.Use");
    if (!isVisible || guest.process) void bridgeNeeded.emit(cluster, bridge);
  }
}

function start(cluster: Cluster, guest: Guest): void {
  setRunning(cluster, guest, true);
  if (guest.type === "lxc") return;
  const os = guestOs(cluster, guest.vmid);
  os.boot({ ...guest.config });
  os.bootedAt -= HOUR_MS;
}

/** No backup is opened. Each is taken to hold its guest as that is now. */
function fillBackups(cluster: Cluster, guests: readonly Guest[]): void {
  const backups = volumesOf(cluster)
    .all()
    .filter(({ content }) => content === "backup");
  for (const guest of guests) {
    const own = backups.filter(({ owner }) => owner === guest.vmid);
    try {
      const archive = own.length > 0 ? new Archive(cluster, guest) : undefined;
      for (const backup of own) backup.backup = archive;
    } catch (error) {
      cluster.reportIfBug(error);
    }
  }
}

export const guestsPart: Part = {
  async read(reader) {
    const guests = rowsIn(await reader.require(GUESTS));
    let done = 0;
    await Promise.all([
      each(guests, (row) => readGuest(reader, row).then(() => reader.source.progress?.(++done, guests.length))),
      reader.require("/access/permissions").then((table) => {
        if ((table as Record<string, Row | undefined>)["/vms"]?.["VM.Audit"] === 1) return;
        reader.note("Other guests", `${reader.source.login} sees only those on which it has VM.Audit`);
      }),
    ]);
  },

  load(cluster, replies) {
    const guests = replies.rows(GUESTS).map((row) => {
      const type = row.type === "lxc" ? "lxc" : "qemu";
      const guest = addGuest(cluster, { type, node: asText(row.node), vmid: Number(row.vmid) }, {});
      loadConfig(guest, replies, pathOf(row));
      if (!replies.get(`${pathOf(row)}/pending`)) markUnread(guest, row);
      // The cluster's list lags by ten seconds, and the list of snapshots does not.
      const current = replies.rows(`${pathOf(row)}/snapshot`).find((entry) => !isSnapshot(entry));
      if (current?.running ?? row.status === "running") start(cluster, guest);
      return guest;
    });
    addHiddenStorages(cluster, replies.login, guests);
    const lists = replies.matching("/nodes/{node}/storage/{storage}/content");
    const listed = new Set(lists.map(({ params }) => params.storage ?? ""));
    for (const guest of guests) {
      completeVolumes(cluster, replies, guest, listed);
      addHiddenBridges(cluster, replies.login, guest);
      reportNow(cluster, guest);
    }
    fillBackups(cluster, guests);
  },
};
