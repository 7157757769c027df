import {
  Cluster,
  type ConnectionSettings,
  fetchCertificate,
  parseEndpoint,
  type Pve,
  settingsFromEnvironment,
  settingsProblems,
} from "../../pve";
import { parseFingerprint } from "../../pve/certificates";
import { UsageError, UserError } from "../command";
import type { Terminal } from "../terminal";

export interface Connection {
  pve: Pve;
  endpoint: string;
  /** Absent where an authority vouches for the certificate: a pin would break at its next renewal. */
  fingerprint?: string;
  /** Absent for a login from the environment, which stays there. */
  tokenToStore?: string;
}

interface Given {
  endpoint?: string;
  apiToken?: string;
  fingerprint?: string;
}

export async function connect(terminal: Terminal, given: Given): Promise<Connection> {
  const ambient = settingsFromEnvironment(terminal.env);
  const ask = async (flag: string, variable: string, question: string, secret = false): Promise<string> => {
    if (!terminal.interactive) throw new UsageError(`Pass ${flag}, or set ${variable}.`);
    return (await terminal.ask(question, { secret })).trim();
  };

  const typed =
    given.endpoint ??
    ambient.endpoints?.[0] ??
    (await ask("--endpoint", "PROXMOX_VE_ENDPOINT", "Proxmox VE node (name, address or URL):"));
  const endpoint = parseEndpoint(typed).url;
  const fingerprint = await decidePin(terminal, endpoint, given.fingerprint, ambient);
  const hasAmbientLogin = Boolean(ambient.apiToken ?? ambient.authTicket ?? ambient.password);
  const tokenToStore =
    given.apiToken?.trim() ??
    (hasAmbientLogin
      ? undefined
      : await ask("--api-token", "PROXMOX_VE_API_TOKEN", "API token (USER@REALM!NAME=SECRET, not shown):", true));

  const settings: ConnectionSettings = {
    ...ambient,
    endpoints: [endpoint],
    apiToken: tokenToStore ?? ambient.apiToken,
    ...(fingerprint && { fingerprints: [fingerprint] }),
  };
  const problems = settingsProblems(settings);
  if (problems.length > 0) throw new UserError(problems.map(({ message }) => message).join("\n"));
  const operation = {
    signal: new AbortController().signal,
    status: (text: string) => terminal.note(text),
    warn: (text: string) => terminal.warn(text),
  };
  return { pve: new Cluster(settings).session(operation), endpoint, fingerprint, tokenToStore };
}

/** Runs before the token is asked for, so that nobody types it for a host that they then refuse. */
async function decidePin(
  terminal: Terminal,
  endpoint: string,
  given: string | undefined,
  ambient: Partial<ConnectionSettings>,
): Promise<string | undefined> {
  if (given !== undefined && !parseFingerprint(given)) {
    throw new UsageError("--fingerprint is a SHA-256 sum of 32 hex pairs. `pvenode cert info` on the node shows it.");
  }
  const expected = (given === undefined ? (ambient.fingerprints ?? []) : [given]).map(parseFingerprint);
  const { fingerprint, trusted, subject } = await fetchCertificate(endpoint);
  terminal.note(`The certificate of ${endpoint} (${subject}) has the fingerprint\n  ${fingerprint}`);

  if (expected.includes(fingerprint)) return fingerprint;
  if (expected.length > 0) {
    throw new UserError(
      "That is not the fingerprint that you gave, so nothing was sent. Compare it with `pvenode cert info` on the node.",
    );
  }
  if (trusted || ambient.caCertificate) return undefined;
  if (terminal.interactive && (await terminal.confirm("Does `pvenode cert info` on the node show the same? Pin it?")))
    return fingerprint;
  throw new UserError(
    `No known authority signed that certificate. If \`pvenode cert info\` on the node shows the same, pass\n  --fingerprint ${fingerprint}`,
  );
}
