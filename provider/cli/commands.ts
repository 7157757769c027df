import type { Registry } from "./command";

/**
 * One line a command, in the order of `--help`. Each file exports `command`, made by `defineCommand`:
 * `doctor: { summary: "Check the connection", load: () => import("./doctor") },`
 */
// prettier-ignore
export const commands: Registry = {
  init: { summary: "Set up a Pulumi project for your cluster", load: () => import("./init") },
  doctor: { summary: "Check the connection, login and cluster, and say what to fix", load: () => import("./doctor") },
  discover: { summary: "List what a cluster has, and write the file for pulumi import", load: () => import("./discover") },
  migrate: { summary: "Write the file for pulumi import from the state of another provider", load: () => import("./migrate") },
  rehearse: { summary: "Run pulumi up on a copy of the cluster, and say what happened to each guest", load: () => import("./rehearse") },
  snapshot: { summary: "Save a copy of the cluster, without secrets, for simulate and rehearse", load: () => import("./snapshot") },
  simulate: { summary: "Serve a simulated Proxmox VE cluster to try or test programs against", load: () => import("./simulate") },
  "install-plugin": { summary: "Copy the plugin among Pulumi's own", load: () => import("./install-plugin") },
};
