import { inRoot } from "../paths";
import { script } from "../support/script";
import { ensureEngine } from "./engine";

const shellQuoted = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;

script(async (args) => {
  const engine = await ensureEngine(args.includes("--all-languages") ? { pinned: true, yaml: true, java: true } : {});
  if (!args.includes("--env")) return;
  console.log(`export PATH=${shellQuoted(inRoot("bin"))}:${shellQuoted(engine)}:"$PATH"`);
  console.log("export PULUMI_SKIP_UPDATE_CHECK=true");
});
