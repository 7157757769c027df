import { exactText, field, flag, identifier, list, matching, restricted } from "../../fields";
import { type Context, resource } from "../../lifecycle";
import { type Param, type Pve, url } from "../../pve";
import { comment, expires, plainName, prose, userName } from "./types";

export interface UserReply {
  groups?: string[];
  tokens?: Record<string, object> | null;
}

const ROOT = "root@pam";
const password = {
  ...exactText,
  problem: (value: string) => (value.length < 8 || value.length > 64 ? "must be 8 to 64 characters long" : undefined),
};
const email = restricted(
  prose(254),
  (value) => /^([\w+~.-]+@[a-z0-9.-]+)?$/i.test(value),
  'an email address, such as "ann@example.com"',
);

export const readUser = (pve: Pve, name: string): Promise<UserReply | undefined> =>
  pve.getIfExists(url`/access/users/${name}`);

/** Everybody but root confirms the change with their own password. */
function changePassword({ pve, settings }: Context, userid: string, password: Param): Promise<unknown> {
  const confirmation = pve.principal === ROOT ? undefined : settings.password;
  return pve.put("/access/password", { userid, password, "confirmation-password": confirmation }, { repeatable: true });
}

export const user = resource("access:User", {
  description: "A user. Deleting it also deletes its tokens and ACL entries; `root@pam` is only forgotten.",
  example: `const ann = new proxmox.access.User("ann@pve", { email: "ann@example.com", groups: ["admins"] });`,
  importId: "ann@pve",
  fields: {
    name: identifier("userid", "The user with its realm: `ann@pve`.", userName),
    password: field(
      "password",
      password,
      "For the realms `pve` and `pam`. Any login can set it at create; changing it takes a password login. PVE cannot unset it.",
      { writeOnly: "hidden", keep: true },
    ),
    groups: field(
      "groups",
      list(plainName, { separator: ",", unordered: true }),
      "All the groups that the user is in.",
      { absent: [], unsetWith: "" },
    ),
    enabled: field("enable", flag, "Whether the user and its tokens can log in.", { absent: true, unsetWith: "1" }),
    expires,
    firstName: field("firstname", prose(1024), "The first name.", { unsetWith: "" }),
    lastName: field("lastname", prose(1024), "The last name.", { unsetWith: "" }),
    email: field("email", email, "Where notifications for the user go.", { unsetWith: "" }),
    comment,
    keys: field(
      "keys",
      matching(/^[0-9a-z!=]*$/i, "letters, digits, ! and ="),
      "Keys for a realm that demands a second factor.",
      {
        secret: true,
        unsetWith: "",
      },
    ),
  },
  validate({ inputs: { name }, isStated, refuse }) {
    if (name && isStated("password") && !/@(pve|pam)$/.test(name)) {
      refuse(
        "password",
        `cannot be set for ${name}, as its realm checks passwords elsewhere. Leave it out, or use the realm pve.`,
      );
    }
  },
  api: (pve, context) => ({
    async read({ name }) {
      const found = await readUser(pve, name);
      return found && { ...found, groups: [found.groups ?? []].flat().join(","), tokens: undefined };
    },
    review({ creating, plan, isUnknown, refuse }) {
      const changesPassword = !creating && !isUnknown("password") && plan.changes.some(({ key }) => key === "password");
      if (!changesPassword || !context.settings.apiToken) return;
      refuse(
        "password",
        "cannot be changed with a token: PVE takes only a password login for that. Give this resource a provider with a " +
          'username and a password, or run `pveum passwd` on a node and set the resource option ignoreChanges: ["password"].',
      );
    },
    create: ({ name }, { set }) => pve.post("/access/users", { userid: name, ...set }),
    async update({ name }, { set: { password, ...settings } }) {
      if (Object.keys(settings).length > 0) await pve.put(url`/access/users/${name}`, settings, { repeatable: true });
      if (password !== undefined) await changePassword(context, name, password);
    },
    async delete({ name }) {
      // PVE would accept it, wipe root's tokens and bring the user back.
      if (name === ROOT) pve.warn(`${ROOT} cannot be deleted, so it stays in PVE as it is.`);
      else await pve.delete(url`/access/users/${name}`, {}, { repeatable: true });
    },
    list: async () =>
      (await pve.get<{ userid: string }[]>("/access/users")).map(({ userid }) => ({
        name: userid,
        builtIn: userid === ROOT,
      })),
  }),
});
