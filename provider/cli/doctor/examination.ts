import { Cluster, type ConnectionSettings, fetchCertificate, type Operation, parseEndpoint } from "../../pve";
import type { StackSettings } from "../stack-settings";
import { checkCertificate } from "./certificate";
import { checkQuorum, checkVersion } from "./cluster";
import { type Finding, fromError, ok } from "./finding";
import { checkPrivileges } from "./privileges";
import { checkStorages } from "./storages";

export type Result = Finding & { check: string };

const WITH_LOGIN = { version: checkVersion, quorum: checkQuorum, privileges: checkPrivileges, storages: checkStorages };

/** Yields each result as it is known, and ends at a problem that the later checks cannot get past. */
export async function* examine(
  { settings, problems, source }: StackSettings,
  operation: Operation,
): AsyncGenerator<Result> {
  for (const message of problems) yield { check: "settings", status: "problem", message };
  if (problems.length > 0) return;
  yield { check: "settings", ...ok(`From ${source}`) };

  const endpoints: string[] = [];
  for (const endpoint of settings.endpoints) if (yield* examineEndpoint(settings, endpoint)) endpoints.push(endpoint);
  if (endpoints.length === 0) return;

  const cluster = new Cluster({ ...settings, endpoints, withoutQuorum: true });
  const pve = cluster.session(operation);
  try {
    const login = await pve.version().then(() => ok(pve.principal), fromError);
    yield { check: "login", ...login };
    if (login.status === "problem") return;
    for (const [check, run] of Object.entries(WITH_LOGIN)) {
      for (const finding of await run(pve).catch((error: unknown) => [fromError(error)])) yield { check, ...finding };
    }
  } finally {
    cluster.close();
  }
}

/** Returns whether the login may be sent there. */
async function* examineEndpoint(settings: ConnectionSettings, endpoint: string): AsyncGenerator<Result, boolean> {
  const report = await fetchCertificate(endpoint).catch(fromError);
  if ("status" in report) {
    yield { check: "endpoint", ...report };
    return false;
  }
  yield { check: "endpoint", ...ok(`${parseEndpoint(endpoint).url} answers`) };
  const certificate = await checkCertificate(settings, endpoint, report);
  yield { check: "certificate", ...certificate };
  return certificate.status !== "problem";
}
