import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../provider/version";
import { inScratchFolder, listFiles } from "../support/files";
import { run } from "../support/process";
import { ensureEngine } from "../toolchain/engine";
import { isolatedEnvironment } from "../toolchain/environment";

export type Language = "nodejs" | "python" | "go";

/** Contents by path. */
export type Files = Map<string, string>;

// The root package.json is the Node.js package, so the generator's own scaffolding is left out.
const kept: Record<Language, RegExp> = { nodejs: /\.ts$/, python: /^(?!\.git)/, go: /^(?!\.git)/ };

export async function generateSdk(language: Language, schema: string): Promise<Files> {
  const engine = await ensureEngine({ pinned: true });
  return inScratchFolder(async (scratch) => {
    writeFileSync(join(scratch, "schema.json"), schema);
    await run(
      join(engine, "pulumi"),
      ["package", "gen-sdk", "./schema.json", "--language", language, "--version", version, "--out", "sdk"],
      { cwd: scratch, env: isolatedEnvironment(engine, scratch) },
    );
    const folder = join(scratch, "sdk", language);
    const names = listFiles(folder).filter((name) => kept[language].test(name));
    return new Map(names.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
  });
}
