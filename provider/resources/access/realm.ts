import { field, type Fields, flag, identifier, matching } from "../../fields";
import type { PlainApi } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { prose, realmName } from "./types";

const KINDS: Record<string, string> = { ldap: "LdapRealm", ad: "ActiveDirectoryRealm", openid: "OpenIdRealm" };

export const shortText = matching(/^.{0,256}$/s, "at most 256 characters long");

export const realmFields = {
  name: identifier("realm", "The realm's name, which follows the `@` in its users' names.", realmName),
  comment: field("comment", prose(4096), "What the login form shows for it."),
  default: field("default", flag, "Whether the login form starts with it. Setting it clears it on every other realm.", {
    absent: false,
  }),
};

/** The calls for realms of one of PVE's types. */
export function realmApi(pve: Pve, type: string): PlainApi<typeof realmFields & Fields> {
  const path = (name: string): string => url`/access/domains/${name}`;
  const check = ({ checkConnection }: Record<string, unknown>): { "check-connection"?: true } =>
    checkConnection ? { "check-connection": true } : {};
  return {
    async read({ name }) {
      const found = await pve.getIfExists<{ type: string }>(path(name));
      if (!found || found.type === type) return found;
      const kind = KINDS[found.type];
      throw new Error(
        `The realm ${name} is of type ${found.type}. ${kind ? `Declare it as access.${kind}, or use` : "Use"} another name.`,
      );
    },
    create: ({ name }, { set, inputs }) => pve.post("/access/domains", { realm: name, type, ...set, ...check(inputs) }),
    update: ({ name }, { params, before, inputs }) =>
      pve.put(path(name), { ...params, digest: before.digest, ...check(inputs) }),
    delete: ({ name }) => pve.delete(path(name)),
    async list() {
      const realms = await pve.get<{ realm: string; type: string }[]>("/access/domains");
      return realms.filter((realm) => realm.type === type).map(({ realm }) => ({ name: realm }));
    },
  };
}
