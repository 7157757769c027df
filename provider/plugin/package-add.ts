import { readFileSync } from "node:fs";
import { engineCommand } from "./engine-command";

function fileText(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/**
 * `pulumi package add` would put a bare SDK in the place of the npm package, which also holds the plugin and the
 * command. The SDK cannot have another name, as imported code uses it, and the request for the schema does not say
 * what it is for. So only the engine's command line tells.
 */
export function refuseToReplacePackage(): void {
  const hasPackage = /"pulumi-proxmox"\s*:\s*"(?!(file:|link:)?(\.\/)?sdks\b)/.test(fileText("package.json"));
  const usesPackage = hasPackage && /\b(nodejs|bun)\b/.test(fileText("Pulumi.yaml") || fileText("Pulumi.yml"));
  if (!usesPackage || !/\spackage\s+add\s/.test(engineCommand())) return;
  throw new Error(
    'This project has the package pulumi-proxmox, which holds the SDK already. "pulumi package add" would replace ' +
      "it with one that lacks the plugin and the command, so nothing was changed. " +
      'Run "npx pulumi-proxmox init", and import from "pulumi-proxmox".',
  );
}
