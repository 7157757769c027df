import { type Context, Run } from "../../lifecycle";
import type { ProviderSettings } from "../../settings";
import { Cluster } from "../../pve";
import type { Terminal } from "../terminal";

/** Lets a command read the cluster as the provider would. */
export function reading<T>(
  settings: ProviderSettings,
  terminal: Terminal,
  work: (context: Context) => Promise<T>,
): Promise<T> {
  const cluster = new Cluster(settings);
  const pve = cluster.session({
    signal: new AbortController().signal,
    status: (text) => terminal.note(text),
    warn: (text) => terminal.warn(text),
  });
  terminal.note(`Reading ${settings.endpoints[0]} as ${pve.principal}`);
  return work({ pve, settings, run: new Run(), preview: false, planned: () => [] }).finally(() => cluster.close());
}
