import {
  array,
  type Call,
  defineSections,
  either,
  failure,
  flag,
  formats,
  formatted,
  int,
  needs,
  anyUser,
  type Params,
  parsePropertyString,
  propertyString,
  required,
  type Route,
  sectionRoutes,
  splitList,
  text,
} from "../core";
import { mappingLookup } from "../guests/hooks";
import { checkedFirst } from "./checked-first";

type MappingType = "pci" | "usb" | "dir";

export const mappings = { pci: defineSections(), usb: defineSections(), dir: defineSections() };

const node = required(formatted(formats.nodeName));
const description = text({ maxLength: 4096 });
const deviceId = text({ pattern: /[0-9a-f]{4}:[0-9a-f]{4}/i });
const PCI_ADDRESS = "[a-f0-9]{4,}:[a-f0-9]{2}:[a-f0-9]{2}(\\.[a-f0-9])?";
const absolutePath = formats.matching(/^\/[^;,=()]+/, "Value does not look like a valid absolute path.");

const ENTRIES: Record<MappingType, Params> = {
  pci: {
    node,
    description,
    id: required(deviceId),
    "subsystem-id": deviceId,
    path: required(text({ pattern: new RegExp(`(${PCI_ADDRESS};)*${PCI_ADDRESS}`) })),
    iommugroup: int(),
  },
  usb: { node, description, id: required(deviceId), path: text({ pattern: /\d+-\d+(\.\d+)*/ }) },
  dir: { node, path: required(formatted(absolutePath)) },
};

const READ_PRIVILEGES = ["Mapping.Use", "Mapping.Modify", "Mapping.Audit"];
/** The simulator keeps no folders: whatever lies under one of Debian's own is taken to exist. */
const EXISTING_FOLDER = /^\/(etc|home|media|mnt|opt|root|srv|tmp|usr|var)(\/|$)/;

function checkDirectories({ params, node: localNode }: Call): void {
  const entries = splitList(params.map).map((entry) => parsePropertyString(ENTRIES.dir, entry));
  for (const { node: name, path } of entries) {
    if (name === localNode && !EXISTING_FOLDER.test(String(path))) throw failure(`Path ${String(path)} does not exist`);
    const count = entries.filter((entry) => entry.node === name).length;
    if (count > 1) throw failure(`Node '${String(name)}' is specified ${count} times.`);
  }
}

function routesFor(type: MappingType): Route[] {
  const acl = `/mapping/${type}`;
  const what = type === "dir" ? "directory" : "hardware";
  const map = required(array(propertyString(ENTRIES[type])));
  return sectionRoutes({
    path: `/cluster${acl}`,
    idName: "id",
    id: formatted(formats.configId),
    store: mappings[type],
    lock: `file-mapping_${type}_cfg`,
    fields: { description, map, ...(type === "pci" && { mdev: flag(), "live-migration-capable": flag() }) },
    extraParams: { list: { "check-node": formatted(formats.nodeName) }, ...(type === "usb" && { update: { map } }) },
    allowRead: either(...READ_PRIVILEGES.map((privilege) => needs(`${acl}/{id}`, privilege))),
    allowWrite: needs(acl, "Mapping.Modify"),
    allow: { list: anyUser, update: needs(`${acl}/{id}`, "Mapping.Modify") },
    visible: ({ id }, { caller }) => caller.hasAny(`${acl}/${String(id)}`, ...READ_PRIVILEGES),
    errorPrefix: { create: `create ${what} mapping failed: `, update: `update ${what} mapping failed: ` },
    exists: (id) => failure(`${type} ID '${id}' already defined`),
    missing: (id, verb) => failure(verb === "read" ? `mapping '${id}' not found` : `${type} ID '${id}' does not exist`),
    deletingMissingSucceeds: true,
    beforeSave: (_mapping, call, previous) => {
      if (previous && !call.params.map) throw failure("missing value for required option 'map'");
      if (previous && type === "dir") checkDirectories(call);
    },
    present: ({ id, ...mapping }, _call, verb) => ({ ...mapping, type, ...(verb === "list" && { id }) }),
  });
}

export const mappingRoutes = [
  ...routesFor("pci"),
  ...routesFor("usb"),
  ...checkedFirst(routesFor("dir"), "POST", checkDirectories),
];

mappingLookup.on((cluster, { type, id }) => {
  const mapping = mappings[type](cluster).get(id);
  if (!mapping) return undefined;
  const nodes = splitList(mapping.map).map((entry) => String(parsePropertyString(ENTRIES[type], entry).node));
  return { nodes, liveMigration: Boolean(mapping["live-migration-capable"]) };
});
