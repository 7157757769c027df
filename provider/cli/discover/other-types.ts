import type { Context, ResourceKind } from "../../lifecycle";
import { ApiError } from "../../pve";
import { resources } from "../../resources";

/** Collections in which each of PVE's types has a kind of its own, so that no kind lists an object of a new type. */
const COLLECTIONS = [
  { noun: "storage", path: "/storage", tokens: /^storage:(?!File|Download|OciImage|Volume)/ },
  { noun: "zone", path: "/cluster/sdn/zones", tokens: /^sdn:.*Zone$/ },
  { noun: "controller", path: "/cluster/sdn/controllers", tokens: /^sdn:.*Controller$/ },
  { noun: "realm", path: "/access/domains", tokens: /^access:.*Realm$/, builtIn: ["pam", "pve"] },
];

/** Names the objects that were asked for with their whole family, and that no kind listed. */
export async function warnOfOtherTypes(
  { pve }: Context,
  kinds: readonly ResourceKind[],
  listed: readonly { kind: ResourceKind; id: string }[],
): Promise<void> {
  for (const { noun, path, tokens, builtIn = [] } of COLLECTIONS) {
    if (!resources.every((kind) => !tokens.test(kind.token) || kinds.includes(kind))) continue;
    const known = [...builtIn, ...listed.filter(({ kind }) => tokens.test(kind.token)).map(({ id }) => id)];
    // A refusal has been reported for each kind already.
    const rows = await pve
      .get<Record<string, string>[]>(path)
      .catch((error: Error) => (error instanceof ApiError ? [] : Promise.reject(error)));
    for (const { [noun]: name = "", type } of rows) {
      if (!known.includes(name))
        pve.warn(`The ${noun} ${name} is left out: its type ${type} has no resource. An ApiObject can manage it.`);
    }
  }
}
