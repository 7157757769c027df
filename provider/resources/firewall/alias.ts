import { caseless, field, identifier, matching } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { guestAsOwner } from "../guest";
import { aliasTarget } from "./addresses";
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
import { comment } from "./values";

const aliasName = caseless(matching(/^[a-z][\w-]{1,63}$/i, "2 to 64 letters, digits, _ and -, starting with a letter"));

export const alias = resource("firewall:Alias", {
  description: "A name for an address or a network, for use in rules and IP sets.",
  example: `new proxmox.firewall.Alias("office", { cluster: true, cidr: "192.0.2.0/24" });`,
  importId: "cluster/office",
  owner: guestAsOwner,
  fields: {
    ...clusterOrGuest,
    name: identifier("name", "The alias's name.", aliasName),
    cidr: field("cidr", aliasTarget, "The address or network.", { required: true }),
    comment: field("comment", comment, "One line of text."),
  },
  id: namedId,
  validate: (inspection) => void statedLevel(inspection, clusterOrGuest),
  api: (pve) => {
    const aliasesOf = async (path: string): Promise<{ name: string; digest?: string }[]> =>
      rowsOf(await pve.getShared(`${path}/aliases`), path);
    return {
      async read(key) {
        const path = await findFirewall(pve, key);
        return (path ? await aliasesOf(path) : []).find(({ name }) => name.toLowerCase() === key.name.toLowerCase());
      },
      async create(key, { set }) {
        const path = await requireFirewall(pve, key);
        await inTurn(pve, path, () => pve.post(`${path}/aliases`, { name: key.name, ...set }));
      },
      // PVE replaces the whole alias. Its digest covers all aliases, so parallel updates would only trip each other.
      async update(key, { after: { cidr, comment } }) {
        const path = (await requireFirewall(pve, key)) + url`/aliases/${key.name}`;
        await inTurn(pve, path, () => pve.put(path, { cidr, comment }, { repeatable: true }));
      },
      async delete(key) {
        const path = await findFirewall(pve, key);
        if (path) await inTurn(pve, path, () => pve.delete(path + url`/aliases/${key.name}`, {}, { repeatable: true }));
      },
      list: () =>
        fromEveryFirewall(pve, clusterOrGuest, async (path, owner) =>
          (await aliasesOf(path)).map(({ name }) => ({ ...owner, name })),
        ),
    };
  },
});
