import { join } from "node:path";
import { inRoot } from "../paths";
import { readText, writeIfChanged } from "../support/files";
import { script } from "../support/script";
import { currentSchema, differences, writeFolder } from "./generate";
import { generateReference } from "./reference";
import { type Files, generateSdk } from "./sdks";

/** Each generated folder, and how it follows from the text of schema.json. */
const folders: Record<string, (schema: string) => Promise<Files> | Files> = {
  "sdk/nodejs": (schema) => generateSdk("nodejs", schema),
  "sdk/python": (schema) => generateSdk("python", schema),
  "sdk/go": (schema) => generateSdk("go", schema),
  "docs/reference": generateReference,
};

script(async (args) => {
  const { schema } = await currentSchema();
  const generated = await Promise.all(
    Object.entries(folders).map(async ([folder, generate]) => ({ folder, files: await generate(schema) })),
  );
  if (!args.includes("--check")) {
    for (const { folder, files } of generated) writeFolder(inRoot(folder), files);
    writeIfChanged(inRoot("schema.json"), schema);
    return;
  }
  const stale = [
    ...(readText(inRoot("schema.json")) === schema ? [] : ["schema.json"]),
    ...generated.flatMap(({ folder, files }) => differences(inRoot(folder), files).map((name) => join(folder, name))),
  ];
  if (stale.length > 0) {
    const sample = stale.slice(0, 20).join("\n  ");
    throw new Error(`${stale.length} generated files are stale. Run "make generate" and commit them.\n  ${sample}`);
  }
});
