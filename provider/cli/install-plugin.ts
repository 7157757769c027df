import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { version } from "../version";
import { defineCommand, UserError } from "./command";

const PLUGIN = "pulumi-resource-proxmox";

export const command = defineCommand({
  description:
    "Copies the plugin of this npm package among Pulumi's own, where `pulumi install` looks before it downloads one.\n" +
    "A project's postinstall script runs it. Where Pulumi is not installed it does nothing, and succeeds.",
  options: {},

  async run({ json, terminal }) {
    if (!existsSync(join(__dirname, PLUGIN)))
      throw new UserError("This command is for the npm package. Install an archive with `pulumi plugin install`.");
    const folder = await mkdtemp(join(tmpdir(), "pulumi-proxmox-"));
    try {
      for (const name of [PLUGIN, `${PLUGIN}.js`, "package.json"])
        await copyFile(join(__dirname, name), join(folder, name));
      await writeFile(join(folder, `${PLUGIN}.cmd`), `@node "%~dp0${PLUGIN}" %*\r\n`);
      const args = ["plugin", "install", "resource", "proxmox", version, "--file", folder, "--reinstall"];
      const installed = await promisify(execFile)("pulumi", args, { env: terminal.env }).then(
        () => true,
        ({ code, stderr = "" }: { code?: string; stderr?: string }) => {
          if (code === "ENOENT") return false;
          throw new UserError(`Pulumi did not take the plugin. ${stderr.replace(/^error: /, "").trim()}`);
        },
      );
      if (json) terminal.printJson({ version, installed });
      terminal.note(installed ? `Installed the plugin proxmox ${version}.` : "Pulumi is not installed: nothing to do.");
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },
});
