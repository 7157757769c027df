import type { Json } from "../support/raw-api";

export const GENERATED_MAC = /BC:24:11(:[0-9A-F]{2}){3}/g;
export const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** Text that differs from run to run, and what stands for it. */
const VARYING_TEXT: [RegExp, string][] = [
  [/ at \/usr\/\S+ line \d+(, <\w+> line \d+)?\./g, ""],
  [/(UPID:[^:]+)(:[0-9A-F]{8,9}){3}/g, "$1"],
  [/<secret:[^>]+>|<sdn-lock-token>/g, "<uuid>"],
  [UUID, "<uuid>"],
  [/\b[0-9a-f]{40}\b/g, "<sha1>"],
  [GENERATED_MAC, "<mac>"],
  [/=02:AB(:[0-9A-F]{2}){4}/g, "=<mac with a chosen prefix>"],
  [/bc:24:11(:[0-9a-f]{2}){3}/g, "<lower-case mac>"],
  [/creation-qemu=[\d.]+,ctime=\d+/g, "<creation>"],
  [/\$5\$[^$]+\$[\w./]+/g, "<hash>"],
  [/pveupload-[0-9a-f]+/g, "pveupload"],
  [/\.tmp(_dwnl|_dcom)?\.\d+/g, ".tmp"],
  [/\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4}/g, "<time>"],
  [/127\.0\.0\.1:\d+\//g, "127.0.0.1/"],
];

/** Keys whose values are times, ids of processes, secrets or usage figures. Only their presence is compared. */
const VARYING_KEYS = new RegExp(
  `^(${[
    "digest|ticket|CSRFPreventionToken|ssl_fingerprint|pid|pstart",
    "starttime|endtime|timestamp|ctime|snaptime|uptime|time|localtime|next-run",
    "cpu|mem|memhost|freemem|netin|netout|diskread|diskwrite|pressure\\w+|used|avail|used_fraction|statistics",
  ].join("|")})$`,
);

const isVarying = (key: string, value: Json) => VARYING_KEYS.test(key) && !(key === "cpu" && typeof value === "string");

/** The sizes of the recording machine's own hardware. */
const isHardware = (key: string, row: Json) =>
  (/^(maxdisk|disk|maxcpu|maxmem)$/.test(key) && /^(node|storage)$/.test(row.type)) ||
  (key === "total" && "avail" in row);

const UNORDERED_TEXT_KEYS = /^(content|nodes|users|groups)$/;

export const inOrder = (items: Json[]) =>
  items
    .map((item) => ({ item, key: JSON.stringify(normalise(item)) }))
    .sort((a, b) => sortKey(a).localeCompare(sortKey(b)))
    .map(({ item }) => item);

/** Rows are paired by what names them, so that one wrong field shows as one difference. */
const sortKey = ({ item, key }: { item: Json; key: string }) =>
  `${normalise(item?.id ?? item?.volid ?? item?.vmid ?? item?.key ?? item?.iface ?? item?.storage ?? item?.pos ?? item?.name ?? "")} ${key}`;

/** Removes what varies between two runs of the same requests against the same PVE. */
export function normalise(value: Json): Json {
  if (typeof value === "string")
    return VARYING_TEXT.reduce((text, [pattern, standIn]) => text.replace(pattern, standIn), value);
  if (Array.isArray(value)) return inOrder(value).map(normalise);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => {
        const field = value[key];
        if (isVarying(key, field) || isHardware(key, value)) return [key, "<varies>"];
        if (UNORDERED_TEXT_KEYS.test(key) && typeof field === "string") return [key, field.split(",").sort().join(",")];
        return [key, normalise(field)];
      }),
  );
}

const ALWAYS_CURRENT = ["id", "type", "vmid", "node", "pool", "tags", "lock"];

/** Whether the status daemon has seen a new guest yet is chance, so such rows are compared by their other fields. */
function isUnreportedGuest(recorded: Json, simulated: Json) {
  return /^(qemu|lxc)\//.test(recorded.id) && [recorded.status, simulated.status].includes("unknown");
}

/** Lists the places where two normalised values differ. */
export function differences(recorded: Json, simulated: Json, path = ""): string[] {
  const areContainers = [recorded, simulated].every((value) => typeof value === "object" && value !== null);
  if (areContainers && Array.isArray(recorded) === Array.isArray(simulated) && recorded.length === simulated.length) {
    const keys = isUnreportedGuest(recorded, simulated) ? ALWAYS_CURRENT : Object.keys({ ...recorded, ...simulated });
    return keys.flatMap((key) => differences(recorded[key], simulated[key], `${path}.${key}`));
  }
  const show = (value: Json) => (JSON.stringify(value) ?? "nothing").slice(0, 400);
  return recorded === simulated ? [] : [`${path}: PVE ${show(recorded)}, simulator ${show(simulated)}`];
}
