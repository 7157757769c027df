import { readFileSync } from "node:fs";
import { inRoot } from "../paths";
import { writeIfChanged } from "../support/files";
import { bundleProgram } from "./programs";
import { step } from "./step";

const entry = "provider/testing/index.ts";
const [script, declarations] = [inRoot("dist/testing/index.js"), inRoot("dist/testing/index.d.ts")];

/** `pulumi-proxmox/testing`. It never connects or unpacks, so the libraries for that stay out. */
export const buildTesting = (): Promise<unknown> =>
  step(
    "testing",
    () => [script, declarations, inRoot("tools/build/testing.ts")],
    async () => {
      const { code, licenses, sources } = await bundleProgram(entry, {
        external: ["ssh2", "axios", "tar", "zstddec*", "xz-decompress", "unbzip2-stream", "https-proxy-agent"],
        // Jest cannot `import()` without a flag.
        supported: { "dynamic-import": false },
      });
      const { default: ts } = await import("typescript");
      writeIfChanged(script, code);
      writeIfChanged(inRoot("dist/testing/licenses.txt"), licenses);
      writeIfChanged(declarations, ts.transpileDeclaration(readFileSync(inRoot(entry), "utf8"), {}).outputText);
      return sources;
    },
  );
