import { Late, Reference } from "../support/program";
import { type History, simplerThan } from "./history";
import { type Event, play } from "./play";

/** The simplest history found that breaks the rule in the same way. */
export async function shrink(history: History, kind: string): Promise<History> {
  for (const simpler of simplerThan(history)) {
    if ((await play(simpler))?.kind === kind) return shrink(simpler, kind);
  }
  return history;
}

const compact = (value) =>
  JSON.stringify(value, (_, item) => {
    if (item instanceof Late) return { unknown: item.value };
    if (item instanceof Reference) return `${item.name}.${item.path.join(".")}`;
    if (item?.["4dabf18193072939515e22adb298388d"]) return { secret: item.value };
    return Array.isArray(item) && item.length === 0 ? undefined : item;
  }).replaceAll('"', "");

/** Tells a history command by command. */
export async function explain(history: History) {
  const lines: string[] = [];
  const shown: Record<string, string> = {};
  const onEvent = (event: Event) => {
    if ("byHand" in event) return void lines.push(`by hand: ${event.byHand} ${event.vmid}`);
    const { program, flags, disturbance, refused, said, error, writes = [] } = event;
    lines.push(`up ${compact({ ...flags, disturbance })} of [${Object.keys(program).join(", ")}]`);
    for (const [name, declaration] of Object.entries(program)) {
      if (shown[name] !== compact(declaration)) lines.push(`  ${name} = ${(shown[name] = compact(declaration))}`);
    }
    lines.push(...said.map((line) => `  preview: ${line}`));
    if (writes.length > 0) lines.push(`  wrote: ${writes.join(", ").replaceAll("/nodes", "")}`);
    if (error) lines.push(`  ${refused ? "refused" : "failed"}: ${error.replaceAll("\n", " ")}`);
  };
  const violation = await play(history, { onEvent });
  return [...lines, violation?.message ?? "It did not happen again."].join("\n");
}
