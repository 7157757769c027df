import { table } from "../../tools/generate/field-tables";
import type { Site } from "./site";
import type { Outcome } from "./suite";

/** Markdown, to paste into a bug report. */
export function report({ site, outcomes, leftOut }: { site: Site; outcomes: Outcome[]; leftOut: number }) {
  const storages = site.storages.map(({ name, type, shared }) => `${name} (${shared ? "shared " : ""}${type})`);
  const rows = outcomes.map(({ name, result, seconds, note }) => [
    name,
    result,
    result === "skipped" ? "" : `${seconds} s`,
    note,
  ]);
  const failures = outcomes.flatMap(({ name, note, errors }) =>
    errors.length > 0 ? [`${name} failed at "${note}":\n${errors.join("\n").replace(/^/gm, "    ")}`] : [],
  );
  const count = (wanted: Outcome["result"]) => outcomes.filter(({ result }) => result === wanted).length;
  return [
    `PVE ${site.version} on ${[site.node, ...site.otherNodes].join(", ")}, with ${storages.join(", ")}`,
    table(["Check", "Result", "Time", "Note"], rows).trim(),
    ...failures,
    ...(leftOut > 0 ? [`PROXMOX_LIVE_ONLY or PROXMOX_LIVE_SKIP left out ${leftOut} more.`] : []),
    `${count("passed")} passed, ${count("FAILED")} failed, ${count("skipped")} skipped`,
  ].join("\n\n");
}
