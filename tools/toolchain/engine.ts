import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { inRoot } from "../paths";
import { inScratchFolder, readText } from "../support/files";
import { withLock } from "../support/lock";
import { messageOf, say } from "../support/script";
import { compileEngine, compileHost, type Host, sourceDigest } from "./compile";
import { downloadRelease, officialReleases } from "./download";
import { pulumiVersion } from "./pins";

export interface EngineRequest {
  /** Pass over the user's own `pulumi`. Generated code depends on the generator's version. */
  pinned?: boolean;
  yaml?: boolean;
  java?: boolean;
  home?: string;
  env?: NodeJS.ProcessEnv;
}

/** Resolves to a folder that holds `pulumi` and its language hosts, installing them if need be. */
export async function ensureEngine(request: EngineRequest = {}): Promise<string> {
  const { home = inRoot(".toolchain"), env = process.env } = request;
  const own = request.pinned ? undefined : usersEngine(env, join(home, "bin"));
  if (own) return own;

  const bin = join(home, "bin");
  const missingHosts = (): Host[] =>
    (["yaml", "java"] as const).filter((host) => request[host] && !existsSync(join(bin, `pulumi-language-${host}`)));
  if (isCurrent(bin) && missingHosts().length === 0) return bin;
  await withLock(
    join(home, "install.lock"),
    async () => {
      if (!isCurrent(bin)) await install(home, env);
      for (const host of missingHosts()) await compileHost(bin, host);
    },
    () => say(`Waiting for another process that is installing into ${home}.`),
  );
  return bin;
}

export function findOnPath(name: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

function usersEngine(env: NodeJS.ProcessEnv, ours: string): string | undefined {
  const pulumi = findOnPath("pulumi", env);
  if (!pulumi || dirname(pulumi) === ours) return undefined;
  const folder = dirname(realpathSync(pulumi));
  const host = "pulumi-language-nodejs";
  return existsSync(join(folder, host)) || findOnPath(host, env) ? folder : undefined;
}

const stamps = { download: () => `downloaded ${pulumiVersion}`, go: () => `compiled ${sourceDigest()}` };
type Route = keyof typeof stamps;

function isCurrent(bin: string): boolean {
  const installed = readText(join(bin, "installed"));
  return Object.values(stamps).some((stamp) => stamp() === installed);
}

/** The download takes seconds. Go takes minutes, but needs nothing besides a module proxy. */
function routes(env: NodeJS.ProcessEnv): Route[] {
  const chosen = env.TOOLCHAIN_ROUTE;
  const hasGo = findOnPath("go", env) !== undefined;
  if (chosen && chosen !== "go" && chosen !== "download") {
    throw new Error(`TOOLCHAIN_ROUTE must be "go" or "download", not "${chosen}".`);
  }
  if (chosen === "go") return ["go"];
  return hasGo ? ["download", "go"] : ["download"];
}

async function install(home: string, env: NodeJS.ProcessEnv): Promise<void> {
  const failures: string[] = [];
  for (const route of routes(env)) {
    if (failures.length > 0) say(`${failures.at(-1)} Falling back to Go.`);
    try {
      return await inScratchFolder((scratch) => installBy(route, scratch, join(home, "bin"), env), home);
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  const remedy =
    "Install Pulumi yourself, or Go 1.25.11 or later to compile it, or set TOOLCHAIN_RELEASES to a mirror.";
  throw new Error(`${failures.join("\n")}\n${remedy}`);
}

async function installBy(route: Route, scratch: string, bin: string, env: NodeJS.ProcessEnv): Promise<void> {
  const staged = join(scratch, "bin");
  mkdirSync(staged);
  if (route === "go") await compileEngine(staged);
  else await downloadRelease(staged, env.TOOLCHAIN_RELEASES ?? officialReleases);
  writeFileSync(join(staged, "installed"), stamps[route]());
  rmSync(bin, { recursive: true, force: true });
  renameSync(staged, bin);
}
