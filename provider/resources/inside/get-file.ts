import { isUtf8 } from "node:buffer";
import { exactText, output, setting } from "../../fields";
import { defineFunction } from "../../lifecycle";
import { vmId } from "../common";
import { guestPath } from "./fields";
import { readFile, withShell } from "./shell";
import { runningTarget } from "./target";

export const getFile = defineFunction("guest:getFile", {
  description:
    "Reads a text file of at most 16M from a running VM, through its agent, or container, through the provider's `ssh`.",
  example: `export const kubeconfig = proxmox.guest.getFileOutput({ vmId: 100, path: "/etc/rancher/k3s/k3s.yaml" }).text;`,
  args: {
    vmId: setting(vmId, "The VM or container.", { required: true }),
    path: setting(guestPath, "The file's absolute path.", { required: true }),
  },
  result: { text: output("text", exactText, "Its content.", { always: true, secret: true }) },
  run: async (context, { vmId, path }) =>
    withShell(context, await runningTarget(context, vmId), async (shell) => {
      const bytes = await readFile(shell, path);
      if (!bytes) {
        throw new Error(
          `${shell.label} has no file ${path}. If it is made later, let the guest's waitFor or provision wait for it.`,
        );
      }
      if (!isUtf8(bytes))
        throw new Error(`${path} in ${shell.label} is not UTF-8 text. Print it with base64 in a guest.Command.`);
      return { text: String(bytes) };
    }),
});
