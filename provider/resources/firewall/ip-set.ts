import { type Config, field, flag, meaningOf, records, toConfig } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, lookThenRetry, needsALook, url } from "../../pve";
import { guestAsOwner } from "../guest";
import { hostBitsOf, setMember } from "./addresses";
import { rulesIn as recordsIn } from "./rule";
import { rowsOf } from "./rule-api";
import {
  clusterOrGuest,
  findFirewall,
  fromEveryFirewall,
  inTurn,
  namedId,
  requireFirewall,
  statedLevel,
} from "./scope";
import { comment, lowerCaseIdentifier } from "./values";

const entryFields = {
  cidr: field("cidr", setMember, "An address, a network or an alias.", { required: true }),
  noMatch: field("nomatch", flag, "Leaves this out of a larger network in the set.", { absent: false }),
  comment: field("comment", comment, "One line of text."),
};

const addressOf = ({ cidr }: { cidr?: string }): string => meaningOf(entryFields.cidr, cidr);
const detailsOf = (entry: Config): string =>
  meaningOf(entryFields.noMatch, entry.nomatch) + meaningOf(entryFields.comment, entry.comment);
const narrowestFirst = (entries: Config[]): Config[] =>
  entries.toSorted((a, b) => hostBitsOf(a.cidr ?? "") - hostBitsOf(b.cidr ?? ""));

async function readEntries(pve: Pve, path: string): Promise<Config[]> {
  const rows = rowsOf<Config>(await pve.get(path), path);
  return rows.map(({ cidr, nomatch, comment }) => toConfig({ cidr, nomatch, comment }));
}

/**
 * The narrowest entry that holds an address decides. So with new entries coming narrowest first, and old ones then
 * going widest first, an address is always in the set as it was or as it will be.
 */
async function writeEntries(pve: Pve, firewall: string, name: string, old: Config[], wanted: Config[]): Promise<void> {
  const path = firewall + url`/ipset/${name}`;
  // PVE finds an entry only under its own spelling, and "deletes" any other without a word.
  const pathOf = ({ cidr = "" }: Config): string =>
    firewall.replace(/\/firewall$/, "") + url`/firewall/ipset/${name}/${cidr}`;
  const present = new Map(old.map((entry) => [addressOf(entry), entry]));
  for (const entry of narrowestFirst(wanted)) {
    const { cidr, ...details } = entry;
    const was = present.get(addressOf(entry));
    present.delete(addressOf(entry));
    if (!was) await inTurn(pve, path, () => addEntry(pve, path, entry));
    else if (detailsOf(was) !== detailsOf(entry))
      await inTurn(pve, path, () => pve.put(pathOf(was), details, { repeatable: true }));
  }
  for (const entry of narrowestFirst([...present.values()]).reverse()) {
    await inTurn(pve, path, () => pve.delete(pathOf(entry), {}, { repeatable: true }));
  }
}

/** PVE refuses a second copy, so after a lost reply a look settles it. */
async function addEntry(pve: Pve, path: string, entry: Config): Promise<void> {
  await lookThenRetry(
    () => pve.post(path, entry),
    async (error) => {
      if (!needsALook(error)) throw error;
      return (await readEntries(pve, path)).some((other) => addressOf(other) === addressOf(entry)) ? "done" : "retry";
    },
  );
}

export const ipSet = resource("firewall:IpSet", {
  description:
    "A named set of addresses, which rules refer to as `+name`. The cluster's set `management` may always reach the " +
    "API and SSH; a guest's set `ipfilter-net0` holds the addresses that its NIC may send from.",
  example: `new proxmox.firewall.IpSet("admins", {
  cluster: true,
  entries: [{ cidr: "192.0.2.0/24", comment: "Office" }, { cidr: "192.0.2.13", noMatch: true }],
});`,
  importId: "cluster/admins",
  owner: guestAsOwner,
  fields: {
    ...clusterOrGuest,
    name: lowerCaseIdentifier("name", "The set's name, in lower case.", 64),
    comment: field("comment", comment, "One line of text."),
    entries: field("entries", records("IpSetEntry", entryFields, { unordered: true }), "The members, in any order.", {
      absent: [],
    }),
  },
  id: namedId,
  validate(inspection) {
    statedLevel(inspection, clusterOrGuest);
    const addresses = (inspection.inputs.entries ?? []).map((entry) => addressOf(entry ?? {}));
    for (const [index, address] of addresses.entries()) {
      const first = addresses.indexOf(address);
      if (address && first < index)
        inspection.refuse(["entries", index, "cidr"], `is the same as entries[${first}]. Keep one.`);
    }
  },
  api: (pve) => {
    const setsOf = async (path: string): Promise<{ name: string; comment?: string }[]> =>
      rowsOf(await pve.getShared(`${path}/ipset`), path);
    return {
      async read(key) {
        const path = await findFirewall(pve, key);
        const row = path ? (await setsOf(path)).find(({ name }) => name === key.name) : undefined;
        return row && { comment: row.comment, entries: await readEntries(pve, path + url`/ipset/${key.name}`) };
      },
      // The update that follows writes the entries.
      async create(key, { after }) {
        const path = await requireFirewall(pve, key);
        await inTurn(pve, path, () => pve.post(`${path}/ipset`, { name: key.name, comment: after.comment }));
      },
      async update(key, { before, after }) {
        const path = await requireFirewall(pve, key);
        await writeEntries(pve, path, key.name, recordsIn(before.entries), recordsIn(after.entries));
        if (before.comment === after.comment) return;
        const renaming = { name: key.name, rename: key.name, comment: after.comment ?? "" };
        await inTurn(pve, path, () => pve.post(`${path}/ipset`, renaming, { repeatable: true }));
      },
      async delete(key) {
        const path = await findFirewall(pve, key);
        if (path) await inTurn(pve, path, () => pve.delete(path + url`/ipset/${key.name}`, { force: true }));
      },
      list: () =>
        fromEveryFirewall(pve, clusterOrGuest, async (path, owner) =>
          (await setsOf(path)).map(({ name }) => ({ ...owner, name })),
        ),
    };
  },
});
