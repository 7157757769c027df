import {
  type Config,
  type Fields,
  type Values,
  decode,
  flag,
  list,
  objects,
  output,
  setting,
  text,
} from "../../fields";
import {
  type Context,
  type FunctionKind,
  type ResourceKind,
  defineFunction,
  emptyLedger,
  namesOf,
  reported,
} from "../../lifecycle";
import { withWriteOnly } from "../../plan";
import type { GuestType } from "../../pve";
import { nodeName, poolId, vmId } from "../common";
import { VMID } from "./fields";
import { type Listing, describeAway, fits, listGuests } from "./listing";

export const filters = {
  vmId: setting(vmId, "Its id."),
  name: setting(text, "Its name."),
  node: setting(nodeName, "The node that it is on."),
  tags: setting(list(text), "Tags that it must all have."),
  pool: setting(poolId, "The pool that it is in."),
  template: setting(flag, "Whether it is a template."),
};

export async function matching({ pve }: Context, api: GuestType, wanted: Values<typeof filters>): Promise<Listing[]> {
  const [{ guests, away }, entries] = await Promise.all([
    listGuests(pve, api, wanted),
    wanted.pool === undefined ? [] : pve.guests(),
  ]);
  if (away.length > 0)
    pve.warn(`The guests that fit ${JSON.stringify(wanted)} leave out those on offline nodes: ${describeAway(away)}.`);
  const pools = new Map(entries.map(({ vmid, pool }) => [vmid, pool]));
  return guests.filter(({ vmid, name, node, template, tags }) =>
    fits({ vmId: vmid, name, node, template, pool: pools.get(vmid) }, tags, wanted),
  );
}

/** A clone inherits its source's time of creation, and a container has none, so the higher id settles a tie. */
const newestFirst = (a: Config, b: Config): number => {
  const created = (config: Config): number => Number(/ctime=(\d+)/.exec(config.meta ?? "")?.[1] ?? 0);
  return created(b) - created(a) || Number(b[VMID]) - Number(a[VMID]);
};

/** `getVirtualMachine(s)` or `getContainer(s)`. */
export function guestLookups(kind: ResourceKind, api: GuestType): FunctionKind[] {
  const { name, plural, listField } = namesOf(kind);
  const fields = reported(kind);
  const read = async (context: Context, { vmid }: Listing): Promise<Config[]> => {
    const ledger = emptyLedger(String(vmid));
    const config = await kind.read(context, ledger, {});
    if (!config) return [];
    ledger.live = withWriteOnly(kind.fields, config, {});
    await kind.report?.(context, ledger, {});
    return [ledger.live];
  };
  const readAll = async (context: Context, guests: Listing[]): Promise<Config[]> =>
    (await Promise.all(guests.map((guest) => read(context, guest)))).flat();

  const one = defineFunction(`index:get${name}`, {
    description: `Reads the one \`${name}\` that fits every filter given, whoever made it.`,
    example: `export const templateId = proxmox.get${name}Output({ tags: ["debian"], template: true, mostRecent: true }).vmId;`,
    args: { ...filters, mostRecent: setting(flag, "Of several that fit, take the newest instead of failing.") },
    result: fields,
    typeOwner: kind.token,
    reports: kind.token,
    async run(context, { mostRecent, ...wanted }) {
      const guests = await matching(context, api, wanted);
      if (guests.length > 1 && !mostRecent) {
        const ids = guests.map(({ vmid }) => vmid).join(", ");
        throw new Error(
          `${guests.length} guests fit ${JSON.stringify(wanted)}: ${ids}. Narrow the filters, or set mostRecent.`,
        );
      }
      const [config] = (await readAll(context, guests)).sort(newestFirst);
      if (!config)
        throw new Error(
          `No ${name} that this login may see, on a node that is online, fits ${JSON.stringify(wanted)}. get${plural} lists those that exist.`,
        );
      return decode(fields, config);
    },
  });
  const all = defineFunction<typeof filters, Fields>(`index:get${plural}`, {
    description: `Lists every \`${name}\` that fits the filters given.`,
    example: `export const members = proxmox.get${plural}Output({ pool: "k8s" }).${listField};`,
    args: filters,
    result: { [listField]: output(listField, objects(name, fields), "In the order of their ids.", { always: true }) },
    typeOwner: "index:",
    reports: kind.token,
    async run(context, wanted) {
      const configs = await readAll(context, await matching(context, api, wanted));
      return { [listField]: configs.map((config) => decode(fields, config)) };
    },
  });
  return [one, all];
}
