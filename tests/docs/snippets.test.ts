import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { catalogue } from "../../provider/catalogue";
import { formatPath, validate } from "../../provider/fields";
import { providerFields } from "../../provider/settings";
import { check } from "../../provider/lifecycle/check";
import { Program } from "../../provider/lifecycle/program";
import { exampleProgram } from "../../provider/schema";
import { inRoot } from "../../tools/paths";
import { linkPackages } from "../../tools/project/node";
import { inScratchFolder, listFiles } from "../../tools/support/files";
import { ensureBuilt } from "../support/engine";
import { type Call, dryRun } from "./dry-run";
import { fencesOf, pages } from "./pages";

const IMPORTS = 'import * as pulumi from "@pulumi/pulumi"; import * as proxmox from "pulumi-proxmox";';

const snippets = [...pages.keys()]
  .flatMap((path) => fencesOf(path, /^(ts|typescript)$/))
  // A unit test needs its program, so guides.test.ts runs it.
  .filter(({ code }) => !code.includes('"node:test"'))
  .map((fence) => ({ ...fence, code: /^\s*import /m.test(fence.code) ? fence.code : IMPORTS + fence.code }));

const projects = listFiles(inRoot("examples"))
  .filter((name) => /^[^/]+\/[^/]+\.ts$/.test(name))
  .map((name) => ({ path: `examples/${name}`, line: 0, code: readFileSync(inRoot("examples", name), "utf8") }));

test("every snippet of the manual and every example project compiles under strict", async () => {
  await ensureBuilt();
  const sources = [...snippets, ...projects];
  const { status, stdout } = await inScratchFolder(async (folder) => {
    linkPackages(folder);
    sources.forEach(({ code }, index) => writeFileSync(join(folder, `${index}.ts`), code));
    const { compilerOptions } = JSON.parse(readFileSync(inRoot("examples/clone/tsconfig.json"), "utf8"));
    const settings = { compilerOptions: { ...compilerOptions, types: ["node"], noEmit: true } };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(settings));
    return spawnSync(process.execPath, [require.resolve("typescript/bin/tsc")], { cwd: folder, encoding: "utf8" });
  });
  const placeOf = (_, index, line) => `${sources[index].path}:${sources[index].line + Number(line)}`;
  expect(stdout.replace(/^(\d+)\.ts\((\d+),\d+\)/gm, placeOf)).toBe("");
  expect(status).toBe(0);
});

function mistakesIn({ token, name, inputs }: Call) {
  const resource = catalogue.resources.find((kind) => kind.token === token);
  if (resource) return check(resource, { urn: "", olds: {}, news: inputs } as never, name).findings.refusals;
  const fields = token === "index:Provider" ? providerFields : catalogue.functions.find((f) => f.token === token).args;
  const { values, unknown } = new Program(fields, inputs as never);
  return validate(fields, values, unknown);
}

test("the provider accepts the inputs in every snippet", () => {
  const mistakes = snippets.flatMap(({ path, line, code }) =>
    dryRun(code)
      .flatMap(mistakesIn)
      .map((mistake) => `${path}:${line}: ${formatPath(mistake.path)} ${mistake.message}`),
  );
  expect(mistakes).toEqual([]);
});

test("a snippet that only the provider would refuse is caught", () => {
  const calls = dryRun(`${IMPORTS} new proxmox.VirtualMachine("web", { memory: { size: "8 apples" } });`);
  expect(calls.flatMap(mistakesIn)).toMatchObject([{ path: ["memory", "size"] }]);
});

test("every resource and function has an example that uses it", () => {
  const lacking = [...catalogue.resources, ...catalogue.functions].filter(
    (kind) => !dryRun(exampleProgram(kind)).some(({ token }) => token === kind.token),
  );
  expect(lacking.map(({ token }) => token)).toEqual([]);
});

test("every resource's and function's example reaches the SDK's tooltips unchanged", async () => {
  await ensureBuilt();
  const declarations = listFiles(inRoot("dist/sdk")).filter((name) => name.endsWith(".d.ts"));
  const comments = declarations
    .map((name) => readFileSync(inRoot("dist/sdk", name), "utf8").replace(/^ \* ?/gm, ""))
    .join("");
  const lacking = [...catalogue.resources, ...catalogue.functions].filter(
    (kind) => !comments.includes(exampleProgram(kind)),
  );
  expect(lacking.map(({ token }) => token)).toEqual([]);
  expect(comments).not.toContain("{{%");
});
