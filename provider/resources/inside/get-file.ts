import { isUtf8 } from "node:buffer";
import { exactText, output, setting } from "../../fields";
import { type Context, defineFunction } from "../../lifecycle";
import { WaitTimeoutError } from "../../pve";
import { vmId } from "../common";
import { guestPath } from "./fields";
import { type Shell, readFile, withShell } from "./shell";
import { findTarget, runningTarget } from "./target";

/** Whether this is a preview of work on the guest, or inside it. */
const isUpdatePlanned = ({ planned }: Context, vmId: number): boolean =>
  ["index:VirtualMachine", "index:Container", "guest:Command", "guest:File"].some((token) =>
    planned(token).some((outputs) => outputs.vmId === vmId),
  );

/** Pulumi takes no unknown from a function, and an error would block the very update that makes the file. */
function standIn({ pve }: Context, vmId: number, path: string): { text: string } {
  pve.warn(`${path} in guest ${vmId} cannot be read before this update, so the preview takes it to be empty.`);
  return { text: "" };
}

export const getFile = defineFunction("guest:getFile", {
  description:
    "Reads a text file of at most 16M from a running VM, through its agent, or container, through the provider's `ssh`.",
  example: `export const kubeconfig = proxmox.guest.getFileOutput({ vmId: 100, path: "/etc/rancher/k3s/k3s.yaml" }).text;`,
  args: {
    vmId: setting(vmId, "The VM or container.", { required: true }),
    path: setting(guestPath, "The file's absolute path.", { required: true }),
  },
  result: { text: output("text", exactText, "Its content.", { always: true, secret: true }) },
  async run(context, { vmId, path }) {
    const isComing = isUpdatePlanned(context, vmId);
    if (isComing && !(await findTarget(context, vmId))?.isRunning) return standIn(context, vmId, path);
    const target = await runningTarget(context, vmId);
    const read = async (shell: Shell): Promise<{ text: string }> => {
      const bytes = await readFile(shell, path);
      if (!bytes && isComing) return standIn(context, vmId, path);
      if (!bytes) {
        throw new Error(
          `${shell.label} has no file ${path}. If it is made later, let the guest's waitFor or provision wait for it.`,
        );
      }
      if (!isUtf8(bytes))
        throw new Error(`${path} in ${shell.label} is not UTF-8 text. Print it with base64 in a guest.Command.`);
      return { text: String(bytes) };
    };
    // The update may be the one that takes the guest off an image on which it hangs.
    return withShell(context, target, read, { waits: !isComing }).catch((error: unknown) => {
      if (!isComing || !(error instanceof WaitTimeoutError)) throw error;
      return standIn(context, vmId, path);
    });
  },
});
