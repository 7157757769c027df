import {
  type Config,
  type Format,
  decimal,
  devices,
  field,
  flag,
  int,
  macAddress,
  matching,
  numbered,
  propertyString,
  text,
  asciiOnly,
} from "../../fields";
import { hotplug } from "../guest";
import { ranges } from "./compute";

const live = { effect: "live" } as const;
const plain = propertyString({ defaultKey: "model" });

/** PVE writes a card's model as the name of its MAC: `virtio=BC:24:11:00:00:01`. */
const nicString: Format = {
  parse(raw) {
    const entries = Object.entries(plain.parse(raw));
    const isModel = ([name, value]: [string, string]): boolean =>
      name !== "macaddr" && /^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i.test(value);
    const [model, macaddr] = entries.find(isModel) ?? [];
    return {
      ...Object.fromEntries(entries.filter((entry) => !isModel(entry))),
      ...(model && macaddr && { model, macaddr }),
    };
  },
  print({ model, macaddr, ...rest }) {
    if (model === undefined) return plain.print({ ...rest, ...(macaddr && { macaddr }) });
    return [macaddr ? `${model}=${macaddr}` : model, plain.print(rest)].filter(Boolean).join(",");
  },
};

export const networks = devices("Nic", "Network cards.", {
  slots: numbered({ net: 32 }),
  format: nicString,
  startingValues: { model: "virtio" },
  effect: hotplug("network"),
  fields: {
    model: field(
      "model",
      matching(/^[\w-]+$/, 'a card model, such as "virtio" or "e1000"'),
      "The card's model. A new card gets `virtio`.",
      { needed: true, always: true },
    ),
    macAddress: field("macaddr", macAddress, "Generated if omitted.", { keep: true, always: true, generated: true }),
    bridge: field("bridge", asciiOnly(text), "The bridge or SDN vnet that it is plugged into.", live),
    vlan: field("tag", int(1, 4094), "The VLAN that its traffic is tagged with.", live),
    trunks: field("trunks", ranges(";"), "The VLANs that the guest may tag itself.", live),
    firewall: field("firewall", flag, "Pass its traffic through the guest's firewall rules.", {
      ...live,
      absent: false,
    }),
    mtu: field("mtu", int(1, 65_520), "The MTU of a virtio card; 1 takes the bridge's."),
    queues: field("queues", int(0, 64), "The number of packet queues."),
    rate: field("rate", decimal(0), "The limit in megabytes a second.", live),
    linkDown: field("link_down", flag, "Pull its cable.", { ...live, absent: false }),
  },
});

/** The cards in slot order. */
export function macsOf(config: Config): { slot: string; mac?: string }[] {
  const slots = Object.keys(config)
    .filter((key) => /^net\d+$/.test(key))
    .sort((a, b) => Number(a.slice(3)) - Number(b.slice(3)));
  return slots.map((slot) => ({ slot, mac: nicString.parse(config[slot] ?? "").macaddr }));
}
