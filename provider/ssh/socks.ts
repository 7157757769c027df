import type { Duplex } from "node:stream";
import { parseAddress, type SshAddress } from "./address";
import type { SshSettings } from "./settings";

const SOCKS_PORT = 1080;

/** A connection to the address through the SOCKS5 proxy, if there is one. The proxy resolves its name. */
export async function throughSocks(settings: SshSettings, destination: SshAddress): Promise<Duplex | undefined> {
  const { socks5Server, socks5Username: userId, socks5Password: password } = settings;
  if (!socks5Server) return undefined;
  const server = parseAddress(socks5Server, SOCKS_PORT, "PROXMOX_VE_SSH_SOCKS5_SERVER");
  const { SocksClient } = await import("socks");
  try {
    const proxy = { ...server, type: 5, userId, password } as const;
    return (await SocksClient.createConnection({ command: "connect", proxy, destination })).socket;
  } catch (error) {
    // No cause is attached, as it holds the password.
    throw new Error(`no tunnel through PROXMOX_VE_SSH_SOCKS5_SERVER, ${socks5Server} (${(error as Error).message})`);
  }
}
