import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../provider/version";
import { inScratchFolder, listFiles } from "../support/files";
import { run } from "../support/process";
import { ensureEngine } from "../toolchain/engine";
import { isolatedEnvironment } from "../toolchain/environment";
import { pulumiVersion } from "../toolchain/pins";

export type Language = "nodejs" | "python" | "go";

/** Contents by path. */
export type Files = Map<string, string>;

// The root package.json is the Node.js package, so the generator's own scaffolding is left out.
const kept: Record<Language, RegExp> = { nodejs: /\.ts$/, python: /^(?!\.git)/, go: /^(?!\.git)/ };

// The path names no host, so that `go get` can never fetch a stranger's module in its place.
const goModule = `module pulumi-proxmox/sdk/go

go 1.25.11

require (
\tgithub.com/blang/semver v3.5.1+incompatible
\tgithub.com/pulumi/pulumi/sdk/v3 v${pulumiVersion}
)
`;

const guestClasses = ["virtualMachine.ts", "container.ts"];

/**
 * Pulumi's runtime takes four stack traces for each property of a new resource, which only its leak debugger reads.
 * A guest has so many properties that they are most of a program's time.
 */
function withoutDebugTraces(source = ""): string {
  const call = /^ {8}(super\(.*\);)$/m;
  if (!call.test(source)) throw new Error("The generated guest classes have changed. Adapt withoutDebugTraces.");
  return source.replace(
    call,
    `        const stackTraceLimit = Error.stackTraceLimit;
        Error.stackTraceLimit = 0;
        try {
            $1
        } catch (error) {
            Error.stackTraceLimit = stackTraceLimit;
            if (error instanceof Error) Error.captureStackTrace(error);
            throw error;
        } finally {
            Error.stackTraceLimit = stackTraceLimit;
        }`,
  );
}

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
    const files = new Map(names.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
    for (const name of language === "nodejs" ? guestClasses : []) files.set(name, withoutDebugTraces(files.get(name)));
    return language === "go" ? files.set("go.mod", goModule) : files;
  });
}
