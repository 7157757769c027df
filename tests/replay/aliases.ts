import type { Json } from "../support/raw-api";
import { GENERATED_MAC, inOrder, UUID } from "./normalise";

/** What the simulator answered in place of the recording's digests, UPIDs and secrets, for use in later requests. */
export class Aliases {
  private readonly known = new Map<string, string>();

  get(recorded: string) {
    return this.known.get(recorded);
  }

  set(recorded: string, simulated: string) {
    this.known.set(recorded, simulated);
  }

  learn(recorded: Json, simulated: Json, key = "") {
    if (Array.isArray(recorded) && Array.isArray(simulated)) {
      const ordered = inOrder(simulated);
      inOrder(recorded).forEach((item, index) => this.learn(item, ordered[index]));
    } else if (typeof recorded === "object" && recorded && simulated) {
      for (const name of Object.keys(recorded)) this.learn(recorded[name], simulated[name], name);
    } else if (key === "pid") {
      this.set(`pid=${recorded}`, `pid=${simulated}`);
    } else if (typeof recorded === "string" && typeof simulated === "string") {
      if (/^(<[^ ]+>|UPID:.*|[0-9a-f]{40})$/.test(recorded)) this.set(recorded, simulated);
      for (const pattern of [GENERATED_MAC, UUID]) {
        const counterparts = simulated.match(pattern) ?? [];
        recorded.match(pattern)?.forEach((found, index) => this.set(found, counterparts[index] ?? found));
      }
    }
  }

  apply(value: Json): Json {
    if (Array.isArray(value)) return value.map((item) => this.apply(item));
    if (typeof value === "object" && value)
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.apply(item)]));
    if (typeof value !== "string") return value;
    let text = value.replace(/<"(.)" repeated (\d+) times>/, (_, letter, count) => letter.repeat(Number(count)));
    for (const [recorded, simulated] of this.known) {
      text = text.includes(recorded)
        ? text.replaceAll(recorded, () => simulated)
        : text.replaceAll(escape(recorded), () => escape(simulated));
    }
    return text;
  }
}

const escape = (text: string) => encodeURIComponent(text).replaceAll("!", "%21");
