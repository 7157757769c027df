import { type Config, toConfig } from "../../fields";
import { ApiError, type Params, type Pve, url } from "../../pve";
import type { Touched } from "./apply";
import { type NodeFile, portsOf } from "./node-file";

export interface Place {
  readonly node: string;
  readonly name: string;
}

export const pathOf = ({ node, name }: Place): string => url`/nodes/${node}/network/${name}`;

const DEFAULT_MTU = 1500;
const MTU_CLASH = /mtu (\d+) is lower than '([^']+)'/;

/** How an interface gets an address of a family, if not from its stanza. Any update through the API turns that off. */
export const dynamicMethod = (settings: Config, suffix: string): string | undefined =>
  [settings[`method${suffix}`]].find((method) => method !== "manual" && method !== "static");

async function look(pve: Pve, place: Place, touched: Touched): Promise<Config> {
  const live = toConfig(await pve.get<object>(pathOf(place)));
  if (!touched.has(place.name)) touched.set(place.name, live);
  return live;
}

/** PVE drops every address that an update does not repeat. */
function put(pve: Pve, place: Place, live: Config, params: Params): Promise<unknown> {
  const unset = String(params.delete ?? "").split(",");
  const addresses = ["cidr", "cidr6"].filter((key) => !unset.includes(key)).map((key) => [key, live[key]] as const);
  return pve.put(pathOf(place), { type: live.type, ...Object.fromEntries(addresses), ...params }, { repeatable: true });
}

/**
 * PVE refuses an MTU below that of an interface which this one limits, and Pulumi comes to that interface only after
 * this one. So a lower MTU takes those interfaces along.
 */
export async function updateInterface(pve: Pve, place: Place, params: Params, touched: Touched): Promise<void> {
  const lowered: { place: Place; was: Config }[] = [];
  const changesMtu = "mtu" in params || String(params.delete).split(",").includes("mtu");

  async function write(at: Place, live: Config, values: Params): Promise<void> {
    try {
      await put(pve, at, live, values);
    } catch (error) {
      const [, mtu, name] = (changesMtu && error instanceof ApiError && MTU_CLASH.exec(error.reason)) || [];
      const isNew = name !== at.name && !lowered.some((other) => other.place.name === name);
      if (!name || !isNew) throw error;
      const limited = { node: at.node, name };
      const was = await look(pve, limited, touched);
      if (dynamicMethod(was, "") ?? dynamicMethod(was, "6")) {
        (error as Error).message +=
          `\nAn update would take ${name} off DHCP or SLAAC. Lower its MTU in /etc/network/interfaces first.`;
        throw error;
      }
      await write(limited, was, { mtu });
      lowered.push({ place: limited, was });
      await write(at, live, values);
    }
  }

  try {
    await write(place, await look(pve, place, touched), params);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    for (const { place: limited, was } of lowered.reverse()) await put(pve, limited, was, { mtu: was.mtu });
    throw error;
  }
}

/** The interfaces whose MTU goes down with this one's. */
export function limitedBy(file: NodeFile, name: string, mtu: string | undefined): string[] {
  const own = file.interfaces.get(name);
  // A bond without an MTU takes that of what rests on it.
  if (mtu === undefined && own?.type === "bond") return [];
  const members = own?.type === "bridge" ? [] : portsOf(own);
  const restsOnIt = (settings: Config): boolean =>
    settings["vlan-raw-device"] === name ||
    (settings.type === "bridge" &&
      portsOf(settings).some((port) => port.replace(/\.\d+$/, "") === name || port === name));
  const limit = mtu ?? String(DEFAULT_MTU);
  const next = [...file.interfaces]
    .filter(
      ([other, settings]) => (members.includes(other) || restsOnIt(settings)) && Number(settings.mtu) > Number(limit),
    )
    .map(([other]) => other);
  return [...new Set(next.flatMap((other) => [other, ...limitedBy(file, other, limit)]))];
}
