import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inRoot, root } from "../../tools/paths";
import { run } from "../../tools/support/process";
import { ensureBuilt } from "../support/engine";

beforeAll(ensureBuilt);

const quickStart = ["--require", inRoot("dist/quick-start.cjs")];
const printed = async (flags: string[], program: string, cwd = root) =>
  (await run(process.execPath, [...flags, "--eval", program], { cwd })).stdout.trim();

test("Pulumi then loads neither TypeScript nor npm's resolver", async () => {
  const program = `require("@pulumi/pulumi");
    console.log(["typescript", "arborist"].filter((name) => Object.keys(require.cache).some((path) => path.includes(name))).join())`;
  expect(await printed([], program)).toBe("typescript,arborist");
  expect(await printed(quickStart, program)).toBe("");
});

test("functions are serialized as they are without it", async () => {
  const program = `const { runtime } = require("@pulumi/pulumi");
    { const captured = { port: 8006 }; runtime.serializeFunction(() => captured.port).then(({ text }) => console.log(text)); }`;
  const plain = await printed([], program);
  expect(plain).toContain("8006");
  expect(await printed(quickStart, program)).toBe(plain);
});

test("it does nothing in a folder without Pulumi", async () => {
  const folder = mkdtempSync(join(tmpdir(), "quick-start-"));
  expect(await printed(quickStart, "console.log(1)", folder).finally(() => rmSync(folder, { recursive: true }))).toBe(
    "1",
  );
});
