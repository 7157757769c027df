import { type Pve, TaskError, isForbidden } from "../../pve";
import { type NodeFile, indented, readNodeFile } from "./node-file";

/** Something that is wrong on a node after a reload. */
export type Fault = { readonly node: string; readonly message: string } & (
  | { readonly kind: "unreached" | "frr" | "dnsmasq" | "unsourced" }
  | { readonly kind: "vnet"; readonly zone: string; readonly vnet: string; readonly reason: string }
  | {
      readonly kind: "links";
      /** The words of ifreload's errors, among which are the names of the links that it failed on. */
      readonly named: readonly string[];
      /** Whether each error names a link that the node has. */
      readonly isLocated: boolean;
      readonly file: NodeFile;
    }
);

const IFRELOAD_ERROR = /\berror: /;
const IFRELOAD_WARNING = /\bwarning: /;
export const SKIPPED_VNET = /^zone (\S+) : vnet (\S+) : (.*)/;
const NO_FRR = /frr is not installed|install (the )?frr|frr\.conf is not present|restarting frr failed/;
const NOT_SOURCED = /missing 'source \S+' directive/;
const NO_DNSMASQ = /missing 'dnsmasq' package/;

const wordsOf = (line: string): string[] => line.match(/\w+([.-]\w+)*/g) ?? [];

/** For SNAT, PVE looks up the route to a well-known address, and leaves the whole vnet out if there is none. */
export function snatFamilyIn(reason: string): 4 | 6 | undefined {
  const target = /route get (8\.8\.8\.8|2001:4860:4860::8888)'/.exec(reason)?.[1];
  return target === undefined ? undefined : target.includes(":") ? 6 : 4;
}

export function missingVnet(node: string, zone: string, vnet: string, reason: string): Fault {
  const family = snatFamilyIn(reason);
  const advice = family
    ? `\nA subnet of it has snat, for which ${node} needs a default IPv${family} route. Add one, or take snat out.`
    : "";
  const message = `The vnet ${vnet} is missing on ${node}, with all its subnets: ${reason}${advice}`;
  return { kind: "vnet", node, zone, vnet, reason, message };
}

/** Waits for a node's reload, and gives what it left undone. Its task may end with OK all the same. */
export async function faultsOfReload(pve: Pve, node: string, upid: string): Promise<Fault[]> {
  const failure = await pve.waitForTask(upid, { label: `reloading the network of ${node}` }).then(
    () => undefined,
    (error: Error) => (error instanceof TaskError ? error : Promise.reject(error)),
  );
  const log = (await pve.taskLog(upid)).map((line) => line.trim()).filter((line) => line !== "");
  const lacking = (pattern: RegExp): string | undefined => log.find((line) => pattern.test(line));
  if (failure && lacking(NO_DNSMASQ)) {
    const message =
      `${node} cannot reload its network while any zone has dhcp, because it lacks dnsmasq. ` +
      'Run "apt install dnsmasq && systemctl disable --now dnsmasq" on it, or take dhcp out of the zone.';
    return [{ kind: "dnsmasq", node, message }];
  }

  const faults = log.flatMap((line) => {
    const [, zone, vnet = "", reason = ""] = SKIPPED_VNET.exec(line) ?? [];
    return zone ? missingVnet(node, zone, vnet, reason) : [];
  });
  const frr = lacking(NO_FRR);
  if (frr) {
    const message = `${node} routes nothing by FRR ("${frr}"). Run "apt install frr frr-pythontools" on it.`;
    faults.push({ kind: "frr", node, message });
  }
  if (lacking(NOT_SOURCED)) {
    const message = `${node} ignores SDN. Add the line "source /etc/network/interfaces.d/*" to its /etc/network/interfaces.`;
    faults.push({ kind: "unsourced", node, message });
  }
  for (const line of log) if (IFRELOAD_WARNING.test(line)) pve.warn(`${node}: ${line}`);
  const errors = log.filter((line) => IFRELOAD_ERROR.test(line));
  if (!failure && errors.length === 0) return faults;

  const [file, vnets] = await Promise.all([readNodeFile(pve, node), appliedVnets(pve)]);
  const isLink = (word: string): boolean => file.interfaces.has(word) || vnets.includes(word);
  const summary =
    failure?.message ??
    `reloading the network of ${node} failed, although its task ended with OK. The log of ${upid}:\n${indented(log)}`;
  return faults.concat({
    kind: "links",
    node,
    file,
    message: summary,
    named: errors.flatMap(wordsOf),
    isLocated: errors.length > 0 && errors.every((line) => wordsOf(line).some(isLink)),
  });
}

async function appliedVnets(pve: Pve): Promise<string[]> {
  try {
    return (await pve.get<{ vnet: string }[]>("/cluster/sdn/vnets", { running: true })).map(({ vnet }) => vnet);
  } catch (error) {
    if (isForbidden(error)) return [];
    throw error;
  }
}

/** The reload did not run, or could not be followed. */
export const unreached = (node: string, message: string): Fault => ({ kind: "unreached", node, message });
