import { existsSync, readFileSync } from "node:fs";
import { childOf, isLeaf, rootOf } from "../../provider/fields";
import { vmFields } from "../../provider/resources/vm/fields";
import { inRoot } from "../../tools/paths";

const DRIVE = "(ide|sata|scsi|virtio)";
/** What has no field of its own, by the reason. */
const EXCLUDED = {
  "PVE's bookkeeping": /^(digest|lock|meta\..*|parent|snaptime|vmstate|running.*)$/,
  "parameters of a write": /^(node|vmid|delete|revert|force|skiplock)$/,
  "older spellings, of bootOrder, cdroms and cpu": /^(boot\.legacy|bootdisk|cdrom\..*|smp)$/,
  "PVE rewrites it as mbps": RegExp(`^${DRIVE}\\.bps(_rd|_wr)?$`),
  "disk geometry, gone in PVE 9": RegExp(`^${DRIVE}\\.(cyls|heads|secs|trans)$`),
  "follows from disks or cdroms": RegExp(`^${DRIVE}\\.media$`),
  "the setting importFrom": /\.import-from$/,
  "PVE fixes the size": /^(efidisk|tpmstate)\.size$/,
  "follows from the texts": /^smbios\.base64$/,
  "the output unusedDisks": /^unused\.file$/,
  "agent.freezeFilesystems, under the name that PVE 8 takes too": /^agent\.freeze-fs$/,
  "the group startup; the schema does not name its parts": /^startup$/,
};

const files = ["pve-8.4-api.json", "pve-9.1-api.json", "pve-9.2-formats.json"].map((name) => inRoot("../shared", name));
const flatten = (nodes) => nodes.flatMap((node) => [node, ...flatten(node.children ?? [])]);
const unnumbered = (key: string) => key.replace(/^(efidisk|tpmstate|audio|rng|smbios)\d$|\d+$|\[n\]$/, "$1");

/** Every option of a VM's config as `key`, or as `key.part` where it is a property string. */
function optionsOfPve() {
  const [older, newer, formats] = files.map((file) => JSON.parse(readFileSync(file, "utf8")));
  const configs = flatten([...older, ...newer]).filter(({ path }) => path === "/nodes/{node}/qemu/{vmid}/config");
  return configs
    .flatMap(({ info }) => [info.GET.returns.properties, info.PUT.parameters.properties].flatMap(Object.entries))
    .flatMap(([key, { format }]) => {
      const parts = Object.entries((typeof format === "object" ? format : formats[format]) ?? {});
      const named = parts.filter(([, part]) => !part.alias).map(([part]) => `${unnumbered(key)}.${part}`);
      return named.length > 0 ? named : [unnumbered(key)];
    });
}

function optionsOfOurs(spot = rootOf(vmFields)) {
  if (isLeaf(spot)) return spot.key ? [[unnumbered(spot.key), spot.part].filter(Boolean).join(".")] : [];
  const { node } = spot;
  const firstSlots = node.kind === "map" && (node.slots.summary.match(/\w+0(?= to)/g) ?? []);
  return (firstSlots || Object.keys(node.fields)).flatMap((name) => optionsOfOurs(childOf(spot, name)));
}

(files.every(existsSync) ? test : test.skip)(
  "every option of a VM, and every part of one, has a field or a reason (skipped without ../shared)",
  () => {
    const ours = new Set(optionsOfOurs());
    const unmapped = [...new Set(optionsOfPve())].filter((name) => !ours.has(name));
    const excuses = Object.entries(EXCLUDED);
    expect(unmapped.filter((name) => !excuses.some(([, pattern]) => pattern.test(name)))).toEqual([]);
    expect(excuses.filter(([, pattern]) => !unmapped.some((name) => pattern.test(name)))).toEqual([]);
  },
);
