import {
  decimal,
  durationIn,
  field,
  group,
  int,
  ipAddress,
  macAddress,
  multilineText,
  parseDuration,
  propertyString,
  restricted,
  text,
  within,
  storedAsProse,
  neverZero,
} from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { interfaceName } from "../network/fields";
import { PUT_BACK, node, nodeKeys } from "./common";

const delay = restricted(durationIn("s"), (value) => parseDuration(value) <= 300_000, 'a duration of at most "5m"');

export const options = resource("node:Options", {
  description: `A node's own options. ${PUT_BACK} Its ACME settings belong to \`AcmeCertificate\`.`,
  example: `new proxmox.node.Options("pve1", { node: "pve1", description: "Rack 2, slot 4", onBootDelay: "30s" });`,
  importId: "pve1",
  alwaysExists: true,
  fields: {
    node,
    description: field("description", neverZero(multilineText), "Notes, in Markdown."),
    onBootDelay: field("startall-onboot-delay", delay, "How long it waits before starting its `onBoot` guests.", {
      absent: "0s",
    }),
    ballooningTarget: field(
      "ballooning-target",
      int(0, 100),
      "The memory use, in percent, above which guests give some back.",
      {
        absent: 80,
      },
    ),
    wakeOnLan: group(
      "How the other nodes wake it.",
      within("wakeonlan", propertyString({ defaultKey: "mac" }), {
        macAddress: field("mac", macAddress, "The MAC of the card that listens. The other fields need it."),
        interface: field("bind-interface", interfaceName, "The interface on which the packet is sent."),
        broadcastAddress: field("broadcast-address", ipAddress(4), "Where the packet is sent.", {
          assumed: "255.255.255.255",
        }),
      }),
    ),
    location: group(
      "Where it stands.",
      within("location", propertyString(), {
        name: field("name", storedAsProse(text), "The place's name."),
        latitude: field("latitude", decimal(-90, 90), "Degrees north."),
        longitude: field("longitude", decimal(-180, 180), "Degrees east."),
      }),
      { since: "9.2" },
    ),
  },
  api: (pve) => ({
    read: (key) => pve.get(url`/nodes/${key.node}/config`),
    update: (key, { params, before }) => pve.put(url`/nodes/${key.node}/config`, { ...params, digest: before.digest }),
    list: () => nodeKeys(pve),
    review({ plan: { target }, isUnknown, refuse }) {
      const lacks = (raw: string | undefined, part: string): boolean =>
        Boolean(raw) && propertyString({ defaultKey: "mac" }).parse(raw ?? "")[part] === undefined;
      if (lacks(target.wakeonlan, "mac") && !isUnknown("wakeOnLan")) refuse("wakeOnLan", "needs a macAddress.");
      if (["latitude", "longitude"].some((part) => lacks(target.location, part)) && !isUnknown("location")) {
        refuse("location", "needs both latitude and longitude.");
      }
    },
  }),
});
