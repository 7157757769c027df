import { type Config, type Format, field, matching, records, restricted, text } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { PlanRequest } from "../../plan";
import { type Step, stateIn } from "../guest";

export const RAW_CONFIG = "@rawConfig";

/** `lxc.cap.drop: sys_time` */
const lineFormat: Format = {
  parse(raw) {
    const [, key = "", value = ""] = /^([^:]*): ?(.*)$/s.exec(raw) ?? [];
    return { key, value };
  },
  print: ({ key, value = "" }) => `${key}: ${value.trim()}`.trim(),
};

const lineFields = {
  key: field(
    "key",
    restricted(
      matching(/^lxc\.[a-z0-9_.-]+$/, 'a key of LXC\'s, such as "lxc.mount.entry"'),
      (key) => key !== "lxc.idmap",
      "another key than lxc.idmap, which idMaps sets",
    ),
    "The key, such as `lxc.mount.entry`.",
    { required: true },
  ),
  value: field("value", text, "Its value, which may be empty.", { required: true, absent: "" }),
};

export const rawConfig = field(
  RAW_CONFIG,
  // Only a property string forbids commas, and these lines are none.
  { ...records("RawConfig", lineFields, { format: lineFormat }), problem: undefined },
  "Lines for LXC itself. Those that the program never declared stay. Changing them needs the provider's `ssh`.",
);

/** LXC adds up the lines of these keys. Of any other key, the last line wins. */
const REPEATS =
  /^lxc\.(mount\.(entry|auto)|cgroup2?\.devices\.\w+|cap\.\w+|hook\.(?!version).+|environment.*|include|group|apparmor\.raw|net\..*address)$/;

const linesIn = (raw: string | undefined): string[] => (raw ? (JSON.parse(raw) as string[]) : []);
const keyOf = (line: string): string => lineFormat.parse(line).key ?? "";
const takesPlaceOf = (line: string, other: string): boolean =>
  keyOf(line) === keyOf(other) && !REPEATS.test(keyOf(line));

export function rawConfigIn(rawLines: readonly (readonly [string, string])[]): Config {
  const lines = rawLines.filter(([key]) => key !== "lxc.idmap").map(([key, value]) => lineFormat.print({ key, value }));
  return lines.length > 0 ? { [RAW_CONFIG]: JSON.stringify(lines) } : {};
}

interface Declaring {
  readonly rawConfig?: typeof rawConfig.value;
  readonly remove?: string[];
  readonly undeclared?: string;
}

const declaredLines = (inputs: Declaring): string[] => linesIn(rawConfig.type.encode(inputs.rawConfig ?? []));

/** The live lines, less those that the program has given up, with those that it declares. */
function mergedLines(inputs: Declaring, oldInputs: Declaring, ledger: Readonly<Ledger>): string {
  const [live, baseline] = [linesIn(ledger.live[RAW_CONFIG]), linesIn(ledger.baseline[RAW_CONFIG])];
  if (inputs.remove?.includes("rawConfig")) return "";
  const declared = declaredLines(inputs);
  // A refresh puts every live line into the old inputs, so only the baseline's count as declared there.
  const former = [...stateIn(ledger).rawLines, ...declaredLines(oldInputs).filter((line) => baseline.includes(line))];
  const dropped = former.filter((line) => !declared.includes(line) && (inputs.rawConfig || !baseline.includes(line)));
  const restored = baseline.filter((line) => dropped.some((gone) => gone !== line && takesPlaceOf(gone, line)));
  const kept = [
    ...(inputs.undeclared === "revert" && !inputs.rawConfig ? baseline : live).filter(
      (line) => !dropped.includes(line),
    ),
    ...restored.filter((line) => !live.includes(line)),
  ].filter((line) => declared.includes(line) || !declared.some((wanted) => takesPlaceOf(wanted, line)));
  // The order counts, as in a denial of all devices before the allowance of one.
  const isInOrder = kept.filter((line) => declared.includes(line)).join("\n") === declared.join("\n");
  const lines = isInOrder ? kept : [...kept.filter((line) => !declared.includes(line)), ...declared];
  return lines.length > 0 ? JSON.stringify(lines) : "";
}

export const rawConfigOverlay = (
  inputs: Declaring,
  oldInputs: Declaring,
  ledger: Readonly<Ledger>,
): PlanRequest["overlays"] => ({
  rawConfig: () => mergedLines(inputs, oldInputs, ledger),
});

/** Once the lines are written, those of the program are the ones that it may take away again. */
export const recordRawLines: Step = ({ inputs }) => [
  { run: (guest) => guest.remember({ rawLines: declaredLines(inputs) }) },
];
