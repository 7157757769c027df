import { existsSync, readFileSync } from "node:fs";
import { childOf, isLeaf, rootOf } from "../../provider/fields";
import { inRoot } from "../../tools/paths";

const files = ["pve-8.4-api.json", "pve-9.1-api.json", "pve-9.2-formats.json"].map((name) => inRoot("../shared", name));
const flatten = (nodes) => nodes.flatMap((node) => [node, ...flatten(node.children ?? [])]);
const unnumbered = (key: string) => key.replace(/^(efidisk|tpmstate|audio|rng|smbios)\d$|\d+$|\[n\]$/, "$1");

/** Every option of a guest's config as `key`, or as `key.part` where it is a property string. */
function optionsOfPve(api: string) {
  const [older, newer, formats] = files.map((file) => JSON.parse(readFileSync(file, "utf8")));
  const configs = flatten([...older, ...newer]).filter(({ path }) => path === `/nodes/{node}/${api}/{vmid}/config`);
  return configs
    .flatMap(({ info }) => [info.GET.returns.properties, info.PUT.parameters.properties].flatMap(Object.entries))
    .flatMap(([key, { format }]) => {
      const parts = Object.entries((typeof format === "object" ? format : formats[format]) ?? {});
      const named = parts.filter(([, part]) => !part.alias).map(([part]) => `${unnumbered(key)}.${part}`);
      return named.length > 0 ? named : [unnumbered(key)];
    });
}

function optionsOfOurs(spot) {
  if (isLeaf(spot)) return spot.key ? [[unnumbered(spot.key), spot.part].filter(Boolean).join(".")] : [];
  const { node } = spot;
  const firstSlots = node.kind === "map" && (node.slots.summary.match(/\w+0(?= to)/g) ?? []);
  return (firstSlots || Object.keys(node.fields)).flatMap((name) => optionsOfOurs(childOf(spot, name)));
}

export const optionCoverageTest = (api: string, fields, excluded: Record<string, RegExp>) =>
  (files.every(existsSync) ? test : test.skip)(
    "every option, and every part of one, has a field or a reason (skipped without ../shared)",
    () => {
      const ours = new Set(optionsOfOurs(rootOf(fields)));
      const unmapped = [...new Set(optionsOfPve(api))].filter((name) => !ours.has(name));
      const excuses = Object.entries(excluded);
      expect(unmapped.filter((name) => !excuses.some(([, pattern]) => pattern.test(name)))).toEqual([]);
      expect(excuses.filter(([, pattern]) => !unmapped.some((name) => pattern.test(name)))).toEqual([]);
    },
  );
