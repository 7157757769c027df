import type { Pve } from "../../pve";
import { indented } from "./node-file";

/** ifreload names the interface first. PVE's SDN generator names the zone and the vnet that it left out. */
const IFRELOAD_ERROR = /\berror: /;
const SKIPPED_VNET = /^zone (\S+) : vnet (\S+) : /;
const WARNING = /\bwarning: /;

/**
 * Reads the log of a reload that ended with OK, and describes its failure if it had one.
 * A vnet that could not be set up counts only if `subjects` holds it or its zone.
 */
export async function hiddenFailure(
  pve: Pve,
  node: string,
  upid: string,
  subjects: readonly string[],
): Promise<string | undefined> {
  const log = (await pve.taskLog(upid)).map((line) => line.trim()).filter((line) => line !== "");
  const isFailure = (line: string): boolean => {
    const [, zone, vnet] = SKIPPED_VNET.exec(line) ?? [];
    return zone ? subjects.includes(`zone ${zone}`) || subjects.includes(`vnet ${vnet}`) : IFRELOAD_ERROR.test(line);
  };
  if (log.some(isFailure)) {
    return `reloading the network of ${node} failed, although its task ended with OK. The log of ${upid}:\n${indented(log)}`;
  }
  for (const line of log) if (WARNING.test(line) || SKIPPED_VNET.test(line)) pve.warn(`${node}: ${line}`);
  return undefined;
}
