/** A guest whose config could not be read keeps its id in the copy, but must not pass for one without settings. */
import { failure, type Route } from "../core";
import type { Guest } from "../guests/guest";
import { guestAt } from "../guests/store";
import { asText, type Row } from "./format";

const CONFIG_READ = /^\/nodes\/\{node\}\/(qemu|lxc)\/\{vmid\}\/(config|pending)$/;

const unread = new WeakSet<Guest>();

/** Gives the guest the little that its row in the cluster's list tells. */
export function markUnread(guest: Guest, { name, tags, template }: Row): void {
  const { config } = guest;
  // The list makes up a name such as "VM 100" for a guest without one.
  const isOwnName = name !== undefined && !new RegExp(`^(VM |CT)${guest.vmid}$`).test(asText(name));
  if (isOwnName) config[guest.type === "lxc" ? "hostname" : "name"] = asText(name);
  if (tags) config.tags = asText(tags);
  if (template) config.template = "1";
  unread.add(guest);
}

export const withUnreadGuests = (routes: readonly Route[]): Route[] =>
  routes.map((served) => {
    const [, kind] = CONFIG_READ.exec(served.path) ?? [];
    if (served.method !== "GET" || !kind) return served;
    const handle: Route["handle"] = (call) => {
      const guest = guestAt(call.cluster, {
        type: kind === "lxc" ? "lxc" : "qemu",
        node: call.node,
        vmid: Number(call.params.vmid),
      });
      if (!guest || !unread.has(guest)) return served.handle(call);
      // A container that is listed but closed has variables, so PVE's own refusal comes first.
      if (guest.type === "lxc") call.caller.require(`/vms/${guest.vmid}`, "VM.Config.Options");
      throw failure(`the copy lacks the config of guest ${guest.vmid}, which could not be read from the cluster`);
    };
    return { ...served, handle };
  });
