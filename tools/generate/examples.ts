import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { catalogue } from "../../provider/catalogue";
import { exampleProgram, packageSchema, type Translations } from "../../provider/schema";
import { step } from "../build/step";
import { inRoot } from "../paths";
import { inScratchFolder, listFiles } from "../support/files";
import { run } from "../support/process";
import { messageOf, say } from "../support/script";
import { goBuild, languagesModule } from "../toolchain/compile";
import { toPcl } from "./pcl";

const converter = inRoot(".cache/convert-examples");

/** What Pulumi's generators get wrong in a program that calls a function. `make test-languages` checks the result. */
function mended(language: string, code: string): string {
  // They forget the package's name, and `pulumi_proxmox` is another project's.
  if (language === "python") return code.replace("import pulumi_proxmox as", "import pulumi_proxmox_native as");
  if (language === "yaml") return code.replace(/^configuration:/m, "config:");
  return mendedGo(code);
}

function mendedGo(generated: string): string {
  const code = generated
    // A function without inputs takes no arguments, and only its output form can be exported.
    .replace(/, err := ([\w.]+)\(ctx, map\[string\]interface\{\}\{\}, nil\)[^}]*\}/, " := $1Output(ctx)")
    // They assert the wrong output type for a list of objects, which would panic. The SDK has a method for each field.
    .replace(/\.ApplyT\(func.*\s+return \S+\(result(\.\w+)\), nil\s+\}\)\.\(pulumi\.ArrayOutput\)/, "$1()");
  // The SDK's `GetUser` reads a resource, so the function is `LookupUser`, and its types are named after that.
  const [, module, verb, name] = /(\w+)\.(Get|Lookup)(\w+)Output\(/.exec(code) ?? [];
  const isResource = module === "proxmox" && catalogue.resources.some(({ token }) => token === `index:${name}`);
  if (verb !== "Lookup" && !isResource) return code;
  return code.replace(new RegExp(`\\.Get(?=${name}(Output|OutputArgs|Result)\\b)`, "g"), ".Lookup");
}

/** Each kind's example in the other languages. One that cannot be converted stays in TypeScript alone, and is named. */
export async function translateExamples(): Promise<Translations> {
  await step(
    "convert-examples",
    () => [converter, ...listFiles(languagesModule).map((name) => join(languagesModule, name))],
    () => goBuild(languagesModule, "./convert", converter),
  );
  const programs = [...catalogue.resources, ...catalogue.functions].flatMap((kind) => {
    try {
      return [[kind.token, toPcl(exampleProgram(kind))] as const];
    } catch (error) {
      say(`warning: the example of ${kind.token}: ${messageOf(error)}`);
      return [];
    }
  });
  return inScratchFolder(async (cwd) => {
    writeFileSync(join(cwd, "schema.json"), JSON.stringify(packageSchema({ translations: {} })));
    writeFileSync(join(cwd, "programs.json"), JSON.stringify(Object.fromEntries(programs)));
    const { stdout, output } = await run(converter, ["schema.json", "programs.json"], { cwd });
    if (output !== stdout) say(output.replace(stdout, "").trim());
    return JSON.parse(stdout, (language, code: unknown) =>
      typeof code === "string" ? mended(language, code) : code,
    ) as Translations;
  });
}
