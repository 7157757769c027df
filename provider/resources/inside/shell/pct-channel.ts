import type { Pve } from "../../../pve";
import { NodeSession, SshLostError, type SshSettings } from "../../../ssh";
import { type Channel, NoAnswer } from "./channel";

const PART_BYTES = 1024 ** 2;

export function pctChannel(pve: Pve, settings: SshSettings, node: string, vmid: number): Channel {
  const session = new NodeSession(pve, settings, node);
  let wasReached = false;

  return {
    partBytes: () => Promise.resolve(PART_BYTES),

    async send(command, script) {
      const line = `/usr/sbin/pct exec ${vmid} -- ${command.join(" ")}`;
      const { exitCode, stdout, stderr } = await session.run(line, script).catch((error: Error) => {
        // A login that has worked once is worth waiting for.
        throw !pve.signal.aborted && (wasReached || error instanceof SshLostError)
          ? new NoAnswer(error.message)
          : error;
      });
      wasReached = true;
      if (exitCode !== 0 && stdout.length === 0) {
        if (/container '\d+' not running/.test(stderr)) throw new Error(`container ${vmid} is not running. Start it.`);
        if (/please run as root|ipcc_send_rec/.test(stderr))
          throw new Error(`pct on ${node} needs root. Log in as root, or set the provider's ssh.sudo.`);
        if (/Configuration file .* does not exist/.test(stderr))
          throw new Error(`container ${vmid} is not on the host that SSH reached. Check ssh.nodes.${node}.`);
      }
      return { stdout: String(stdout), stderr };
    },

    close: () => session.close(),
  };
}
