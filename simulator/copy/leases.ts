import { isIPv6 } from "node:net";
import { type Cluster, defineState, type Route } from "../core";
import { asText, isRow, type Row, rowsIn } from "./format";

/** By MAC address in lower case, what a card really has. Without it, a guest's address would change in the copy. */
export const knownLeases = defineState(() => new Map<string, string[]>());

const MADE_UP_LEASE = /^(198\.51\.100|203\.0\.113)\./;
const INTERFACES = /\/(agent\/network-get-interfaces|interfaces)$/;

function withRealLease(cluster: Cluster, card: Row, families: readonly [string, string]): Row {
  const known = knownLeases(cluster).get(asText(card["hardware-address"]).toLowerCase());
  const isLeased = rowsIn(card["ip-addresses"]).some((row) => MADE_UP_LEASE.test(asText(row["ip-address"])));
  if (!known?.length || !isLeased) return card;
  const rows = known.map((address) =>
    isIPv6(address)
      ? { "ip-address": address, "ip-address-type": families[1], prefix: 64 }
      : { "ip-address": address, "ip-address-type": families[0], prefix: 24 },
  );
  const last = rows.map((row) => [row["ip-address-type"], `${row["ip-address"]}/${row.prefix}`] as const);
  const { inet, inet6, ...rest } = card;
  return { ...rest, ...(inet !== undefined && Object.fromEntries(last)), "ip-addresses": rows };
}

export const withKnownLeases = (routes: readonly Route[]): Route[] =>
  routes.map((served) => {
    if (!INTERFACES.test(served.path)) return served;
    const handle: Route["handle"] = async (call) => {
      const reply: unknown = await served.handle(call);
      const cards = (list: unknown, ...families: [string, string]): Row[] =>
        rowsIn(list).map((card) => withRealLease(call.cluster, card, families));
      if (isRow(reply)) return { ...reply, result: cards(reply.result, "ipv4", "ipv6") };
      return reply && cards(reply, "inet", "inet6");
    };
    return { ...served, handle };
  });
