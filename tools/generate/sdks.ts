import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { publication } from "../../provider/repository";
import { version } from "../../provider/version";
import { inScratchFolder, listFiles } from "../support/files";
import { run } from "../support/process";
import { ensureEngine } from "../toolchain/engine";
import { isolatedEnvironment } from "../toolchain/environment";
import { pulumiVersion } from "../toolchain/pins";
import { mavenFiles } from "./java";

export type Language = "nodejs" | "python" | "go" | "java";

/** Contents by path. */
export type Files = Map<string, string>;

// The root package.json is the Node.js package, so the generator's own scaffolding is left out.
const kept: Record<Language, RegExp> = { nodejs: /\.ts$/, python: /^(?!\.git)/, go: /^(?!\.git)/, java: /\.java$/ };

const goModule = `module ${publication.goModule}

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
function withoutDebugTraces(source: string): string {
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

/** A class copies the fields that it knows. Where nothing checks types, a misspelt one would be lost without a word. */
function withUnknownFieldWarning(source: string): string {
  return source.replace(
    /^ {8}opts = pulumi\.mergeOptions\(utilities\.resourceOptsDefaults\(\), opts\);$/m,
    (line) => `        utilities.warnOfUnknownFields(name, args, resourceInputs);\n${line}`,
  );
}

const unknownFieldWarning = `
/** @internal */
export function warnOfUnknownFields(name: string, args: object | undefined, known: pulumi.Inputs): void {
    for (const [field, value] of Object.entries(args ?? {})) {
        if (value === undefined || field in known) continue;
        pulumi.log.warn(\`\${name}: "\${field}" is not a field of this resource, and is ignored. Check its spelling.\`);
    }
}
`;

function editedForNode(name: string, source: string): string {
  if (name === "utilities.ts") return source + unknownFieldWarning;
  return withUnknownFieldWarning(guestClasses.includes(name) ? withoutDebugTraces(source) : source);
}

export async function generateSdk(language: Language, schema: string): Promise<Files> {
  const engine = await ensureEngine({ pinned: true, java: language === "java" });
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
    if (language === "nodejs") return new Map([...files].map(([name, text]) => [name, editedForNode(name, text)]));
    if (language === "java") return new Map([...files, ...mavenFiles()]);
    return language === "go" ? files.set("go.mod", goModule) : files;
  });
}
