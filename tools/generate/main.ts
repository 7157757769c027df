import { readFileSync } from "node:fs";
import { join } from "node:path";
import { publication } from "../../provider/repository";
import { packageSchema } from "../../provider/schema";
import { version } from "../../provider/version";
import { inRoot } from "../paths";
import { jsonText, readJson, readText, writeIfChanged } from "../support/files";
import { script } from "../support/script";
import { translateExamples } from "./examples";
import { differences, writeFolder } from "./generate";
import { generateReference } from "./reference";
import { type Files, generateSdk } from "./sdks";

/** Each generated folder, and how it follows from the text of schema.json. */
const folders: Record<string, (schema: string) => Promise<Files> | Files> = {
  "sdk/nodejs": (schema) => generateSdk("nodejs", schema),
  "sdk/python": (schema) => generateSdk("python", schema),
  "sdk/go": (schema) => generateSdk("go", schema),
  "sdk/java": (schema) => generateSdk("java", schema),
  "docs/reference": generateReference,
};

/** Files that are written by hand, but name the version or what follows from the repository's address. */
function followers(): Files {
  const edited = (path: string, pattern: RegExp, text: string): [string, string] => [
    path,
    readFileSync(inRoot(path), "utf8").replace(pattern, text),
  ];
  const goModule = /(?<=["\s])\w[\w./-]*\/sdk\/go(?=\/proxmox"| v| =>)/g;
  const mavenSdk = /(?<=<groupId>)[^<]*(<\/groupId>\s*<artifactId>proxmox<\/artifactId>\s*<version>)[^<]*/;
  // This is how Pulumi's Node.js host learns of the plugin.
  const pulumi = { resource: true, name: "proxmox", server: publication.pluginDownloadURL };
  return new Map([
    ["package.json", jsonText({ ...readJson<object>(inRoot("package.json")), pulumi })],
    edited("examples/clone-go/go.mod", goModule, publication.goModule),
    edited("examples/clone-go/main.go", goModule, publication.goModule),
    edited("examples/clone-java/pom.xml", mavenSdk, `${publication.mavenGroup}$1${version}`),
  ]);
}

script(async (args) => {
  const translations = await translateExamples();
  const schema = jsonText(packageSchema({ translations }));
  const files = new Map([["schema.json", schema], ["provider/examples.json", jsonText(translations)], ...followers()]);
  const generated = await Promise.all(
    Object.entries(folders).map(async ([folder, generate]) => ({ folder, files: await generate(schema) })),
  );
  if (!args.includes("--check")) {
    for (const { folder, files } of generated) writeFolder(inRoot(folder), files);
    for (const [path, text] of files) writeIfChanged(inRoot(path), text);
    return;
  }
  const stale = [
    ...[...files.keys()].filter((path) => readText(inRoot(path)) !== files.get(path)),
    ...generated.flatMap(({ folder, files }) => differences(inRoot(folder), files).map((name) => join(folder, name))),
  ];
  if (stale.length > 0) {
    const sample = stale.slice(0, 20).join("\n  ");
    throw new Error(`${stale.length} generated files are stale. Run "make generate" and commit them.\n  ${sample}`);
  }
});
