import { ApiError, type Pve, isNodeDown, parseEndpoint } from "../pve";
import type { Context } from "./kind";
import type { ClusterMark, Ledger } from "./ledger";

/*
 * A stack belongs to one cluster. State records the endpoint and the cluster's own certificate authority, and either may
 * change: the first with a new name, the second with a reinstall. When both have, it is another cluster.
 */

export class OtherClusterError extends Error {}

const AUTHORITY = Symbol("the fingerprint of the cluster's authority");

/** Any login may ask, and it is asked once. Undefined where a proxy in front of PVE does not let it through. */
async function authorityOf(pve: Pve): Promise<string | undefined> {
  const known = pve.perCluster<{ fingerprint?: string; asked?: true }>(AUTHORITY, () => ({}));
  if (known.asked) return known.fingerprint;
  const certificates = await pve
    .getStable<{ filename?: string; fingerprint?: string }[]>("/nodes/localhost/certificates/info")
    .catch((error: unknown) => {
      if (error instanceof ApiError && error.status !== 401 && error.status !== 500 && !isNodeDown(error)) return [];
      throw error;
    });
  known.asked = true;
  return (known.fingerprint = certificates.find(({ filename }) => filename === "pve-root-ca.pem")?.fingerprint);
}

const endpointsOf = ({ settings }: Pick<Context, "settings">): string[] =>
  settings.endpoints.map((endpoint) => parseEndpoint(endpoint).url);

/** Whether state was written through another endpoint, so that only a request tells if it is the same cluster. */
export const hasMoved = (
  context: Pick<Context, "settings">,
  recorded: ClusterMark | undefined,
): recorded is ClusterMark => recorded !== undefined && !endpointsOf(context).includes(recorded.endpoint);

/** Throws if the provider talks to another cluster than the one in state. */
export async function checkCluster(context: Context, recorded: ClusterMark | undefined): Promise<void> {
  if (!hasMoved(context, recorded)) return;
  const [endpoint = ""] = endpointsOf(context);
  const { acceptMoveTo } = context.settings;
  if (acceptMoveTo !== undefined && parseEndpoint(acceptMoveTo).url === endpoint) return;
  const authority = await authorityOf(context.pve);
  if (authority !== undefined && authority === recorded.authority) return;
  throw new OtherClusterError(
    `This stack belongs to the cluster at ${recorded.endpoint}, and ${endpoint} is another one: its certificate authority differs too. ` +
      "Nothing was read or changed there. Check proxmox:endpoint and the PROXMOX_VE_* variables. " +
      `If the stack is to move, run "PROXMOX_VE_ACCEPT_MOVE_TO=${endpoint} pulumi up --refresh" once.`,
  );
}

/** Checks the cluster, and records it. Only a refresh looks for a reinstall, which spares an update the request. */
export async function enterCluster(context: Context, ledger: Ledger, { refreshing = false } = {}): Promise<void> {
  await checkCluster(context, ledger.cluster);
  if (ledger.cluster && !refreshing && !hasMoved(context, ledger.cluster)) return;
  ledger.cluster = { endpoint: endpointsOf(context)[0] ?? "", authority: await authorityOf(context.pve) };
}
