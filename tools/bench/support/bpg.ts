import { existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Connection } from "../../project/project";
import { type Finished, run } from "../../support/process";

export const WITHOUT_BPG = "skipped without BPG and TOFU";
export const TOFU_PARALLELISM = 10;

export interface Peer {
  bpg: string;
  tofu: string;
}

/** The programs that `make bench BPG=... TOFU=...` names. */
export function findPeer(): Peer | undefined {
  const { BPG, TOFU } = process.env;
  if (!BPG) return undefined;
  if (!TOFU) throw new Error("BPG needs OpenTofu. Set TOFU to the path of tofu.");
  const missing = [BPG, TOFU].find((path) => !existsSync(path));
  if (missing) throw new Error(`There is no file ${missing}. BPG and TOFU must each be the path of a program.`);
  return { bpg: resolve(BPG), tofu: resolve(TOFU) };
}

type Tofu = (...args: string[]) => Promise<Finished>;

/** OpenTofu in a temporary folder. It sees none of the user's settings, and asks no registry for the provider. */
export async function withTofu<T>(
  { bpg, tofu }: Peer,
  { endpoint, apiToken }: Connection,
  configuration: object,
  work: (tofu: Tofu) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "pulumi-proxmox-bpg-"));
  try {
    symlinkSync(bpg, join(folder, "terraform-provider-proxmox"));
    const settings = join(folder, "tofurc");
    writeFileSync(settings, `provider_installation {\n dev_overrides { "bpg/proxmox" = ${JSON.stringify(folder)} }\n}`);
    const main = {
      terraform: { required_providers: { proxmox: { source: "bpg/proxmox" } } },
      provider: { proxmox: { endpoint, api_token: apiToken, insecure: true } },
      ...configuration,
    };
    writeFileSync(join(folder, "main.tf.json"), JSON.stringify(main));
    const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder, TF_CLI_CONFIG_FILE: settings };
    return await work((...args) => run(tofu, [...args, "-auto-approve", "-no-color"], { cwd: folder, env }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
