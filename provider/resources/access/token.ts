import { exactText, field, flag, identifier, output, scope, setting, text } from "../../fields";
import { resource } from "../../lifecycle";
import { isForbidden, isMissing, type Pve, UnknownOutcomeError, url } from "../../pve";
import { comment, expires, tokenName, userName } from "./types";
import { readUser } from "./user";

interface TokenKey {
  user: string;
  name: string;
}

const pathOf = ({ user, name }: TokenKey): string => url`/access/users/${user}/token/${name}`;
const idOf = ({ user, name }: TokenKey): string => `${user}!${name}`;
const toldOnce = { secret: true, always: true, absent: "" };

async function readToken(pve: Pve, key: TokenKey): Promise<object | undefined> {
  try {
    return await pve.getIfExists<object>(pathOf(key));
  } catch (error) {
    // PVE answers 403 for a token whose user is gone.
    if (isForbidden(error) && (await readUser(pve, key.user)) === undefined) return undefined;
    throw error;
  }
}

/** A token whose secret was in a lost reply is of use to nobody, so it makes way for another attempt. */
async function discard(pve: Pve, key: TokenKey): Promise<void> {
  await pve.delete(pathOf(key), {}, { repeatable: true }).catch((error: unknown) => {
    if (!isMissing(error)) throw error;
  });
}

export const token = resource("access:Token", {
  description: "An API token of a user. PVE tells its secret only once, so the stack's state keeps it, encrypted.",
  example: `const deploy = new proxmox.access.Token("deploy", { user: "ci@pve" });
new proxmox.access.Acl("deploy-vms", { path: "/vms", role: "PVEVMAdmin", token: deploy.fullId });
export const apiToken = deploy.apiToken;`,
  importId: "ci@pve!deploy",
  fields: {
    user: scope("userid", userName, "The user that it belongs to."),
    name: identifier("tokenid", "The token's name.", tokenName),
    privilegeSeparation: field(
      "privsep",
      flag,
      "If true, the token has only the rights that both it and its user are granted. If false, it has all of its user's.",
      { absent: true, unsetWith: "1" },
    ),
    expires,
    comment,
    rotation: setting(text, "Any text, such as a date. Changing it replaces the token, and so its secret.", {
      effect: "replace",
    }),
    fullId: output("@fullId", text, "`user@realm!name`, as an `Acl` takes it.", { always: true }),
    value: output("@value", exactText, "The secret. Empty for an imported token.", toldOnce),
    apiToken: output(
      "@apiToken",
      exactText,
      "`user@realm!name=secret`, as a client takes it. Empty for an imported token.",
      toldOnce,
    ),
  },
  id: {
    format: idOf,
    parse(id) {
      const [, user, name] = /^(.+)!([^!@]+)$/.exec(id) ?? [];
      return user && name ? { user, name } : undefined;
    },
  },
  api: (pve) => ({
    async read(key) {
      const found = await readToken(pve, key);
      return found && { ...found, "@fullId": idOf(key) };
    },
    review({ inputs: { user, name }, creating, predict }) {
      if (creating && user && name) predict("@fullId", idOf({ user, name }));
    },
    async create(key, { set, memo }) {
      try {
        const { value } = await pve.post<{ value: string }>(pathOf(key), set);
        Object.assign(memo, { "@value": value, "@apiToken": `${idOf(key)}=${value}` });
      } catch (error) {
        if (error instanceof UnknownOutcomeError) await discard(pve, key);
        throw error;
      }
    },
    update: (key, { set }) => pve.put(pathOf(key), set, { repeatable: true }),
    delete: (key) => pve.delete(pathOf(key)),
    async list() {
      const users = await pve.get<{ userid: string; tokens?: { tokenid: string }[] | null }[]>("/access/users", {
        full: true,
      });
      return users.flatMap(({ userid, tokens }) =>
        (tokens ?? []).map(({ tokenid }) => ({ user: userid, name: tokenid })),
      );
    },
  }),
});
