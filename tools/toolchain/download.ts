import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inScratchFolder } from "../support/files";
import { run } from "../support/process";
import { messageOf, say } from "../support/script";
import { pulumiVersion } from "./pins";

export const officialReleases = "https://github.com/pulumi/pulumi/releases/download";

/** Unpacks Pulumi's own release, with its language hosts, into the folder. */
export async function downloadRelease(folder: string, releases: string): Promise<void> {
  const base = `${releases}/v${pulumiVersion}`;
  const name = `pulumi-v${pulumiVersion}-${process.platform}-${process.arch}.tar.gz`;
  const checksums = (await get(`${base}/pulumi-${pulumiVersion}-checksums.txt`, 15)).toString();
  say(`Downloading ${base}/${name}`);
  const archive = await get(`${base}/${name}`, 1800);

  const digest = createHash("sha256").update(archive).digest("hex");
  if (!checksums.split("\n").some((line) => line.trim().split(/\s+/).join(" ") === `${digest} ${name}`)) {
    throw new Error(`${name} does not match the release's checksum.`);
  }
  await inScratchFolder(async (scratch) => {
    writeFileSync(join(scratch, name), archive);
    await run("tar", ["-xzf", join(scratch, name), "-C", folder, "--strip-components=1"]);
  });
}

async function get(url: string, timeoutSeconds: number): Promise<Buffer> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(timeoutSeconds * 1000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    throw new Error(`Cannot download ${url}: ${messageOf((error as Error).cause ?? error)}.`);
  }
}
