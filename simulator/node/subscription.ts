import { anyUser, type Call, defineState, digestOf, failure, flag, needs, required, route, text } from "../core";
import { defineNodeState } from "./settings";

export interface Subscription {
  key: string;
  status: string;
  checktime: number;
  message?: string;
  level?: string;
  productname?: string;
  nextduedate?: string;
}

/** Stands in for Proxmox's shop. It activates every well-formed key but the `refused`, each with its message. */
export const subscriptionShop = defineState(() => ({ reachable: true, refused: new Map<string, string>() }));

export const subscriptionOf = defineNodeState((): { subscription?: Subscription } => ({}));

const SOCKETS = 1;
const YEAR_MS = 365 * 86_400_000;
const PLANS: Record<string, string> = { c: "Community", b: "Basic", s: "Standard", p: "Premium" };
const url = "https://www.proxmox.com/en/proxmox-virtual-environment/pricing";
const allow = needs("/nodes/{node}", "Sys.Modify");

function askShop({ cluster, node }: Call, key: string): void {
  const { reachable, refused } = subscriptionShop(cluster);
  if (!reachable) throw failure("Error checking subscription: Connection refused");
  const level = key.charAt(4);
  const nextduedate = new Date(cluster.clock.now() + YEAR_MS).toISOString().slice(0, 10);
  const answer = refused.has(key)
    ? { status: "invalid", message: refused.get(key) }
    : { status: "active", level, productname: `Proxmox VE ${PLANS[level]} Subscription`, nextduedate };
  subscriptionOf(cluster, node).subscription = { key, checktime: cluster.epoch(), ...answer };
}

export const subscriptionRoutes = [
  route("GET /nodes/{node}/subscription", { allow: anyUser }, ({ cluster, caller, node }) => {
    const { subscription } = subscriptionOf(cluster, node);
    const { status, message } = subscription ?? { status: "notfound", message: "There is no subscription key" };
    if (!caller.has(`/nodes/${node}`, "Sys.Audit")) return { status, message, url };
    const serverid = digestOf([cluster.certificate.ca, node]).slice(0, 32).toUpperCase();
    return { ...(subscription && { ...subscription, sockets: SOCKETS }), status, message, url, serverid };
  }),

  route(
    "PUT /nodes/{node}/subscription",
    { params: { key: required(text({ pattern: /\s*pve[1248][cbsp]-[0-9a-f]{10}\s*/, maxLength: 32 })) }, allow },
    (call) => {
      const key = call.params.key.trim();
      subscriptionOf(call.cluster, call.node).subscription = { key, status: "new", checktime: call.cluster.epoch() };
      askShop(call, key);
    },
  ),

  route("POST /nodes/{node}/subscription", { params: { force: flag() }, allow }, (call) => {
    const { subscription } = subscriptionOf(call.cluster, call.node);
    if (subscription && (call.params.force || subscription.status !== "active")) askShop(call, subscription.key);
  }),

  route("DELETE /nodes/{node}/subscription", { allow }, ({ cluster, node }) => {
    delete subscriptionOf(cluster, node).subscription;
  }),
];
