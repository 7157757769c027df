import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type StoredResource, parseUrn } from "./protocol";

/** A preview does not wait longer for the backend. */
const EXPORT_MS = 30_000;

interface Exported {
  deployment: { resources?: { urn: string; id?: string; external?: boolean }[] };
}

/** Secrets stay encrypted, and the stack is not locked. */
async function exported(flags: string[], { cwd, env }: Place): Promise<StoredResource[]> {
  const options = { cwd, env: { ...env, PULUMI_SKIP_UPDATE_CHECK: "true" }, maxBuffer: Infinity, timeout: EXPORT_MS };
  const { stdout } = await promisify(execFile)("pulumi", ["stack", "export", "--non-interactive", ...flags], options);
  const { resources = [] } = (JSON.parse(stdout) as Exported).deployment;
  return resources.flatMap(({ urn, id, external }) => (id && !external ? { urn, id } : []));
}

interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/**
 * What the stack of this URN manages, or undefined if that cannot be told. The protocol has no way to ask, so the CLI is.
 * A URN lacks the stack's organization, so `providerId`, which only a new provider has none of, proves the match.
 */
export async function readStackState(
  urn: string,
  providerId: string,
  place: Place,
): Promise<StoredResource[] | undefined> {
  const read = (...flags: string[]) => exported(flags, place).catch(() => undefined);
  const named = await read(`--stack=${parseUrn(urn).stack}`);
  if (!providerId) return named;
  const isOurs = (state?: StoredResource[]) => state?.some(({ id }) => id === providerId);
  if (isOurs(named)) return named;
  const selected = await read();
  return isOurs(selected) ? selected : undefined;
}
