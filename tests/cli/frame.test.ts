import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import manifest from "../../package.json";
import { defineCommand, UserError } from "../../provider/cli/command";
import { forceOption, writeFiles } from "../../provider/cli/files";
import { runCli } from "../support/terminal";

const echo = defineCommand({
  positionals: ["FILE"],
  options: {
    port: { type: "integer", placeholder: "N", min: 0, max: 65535, description: "Port" },
    pve: { type: "string", placeholder: "8|9", choices: ["8", "9"], description: "Release" },
    tag: { type: "string", placeholder: "TAG", multiple: true, description: "Tag" },
  },
  async run({ options, positionals, terminal }) {
    if (positionals[0] === "mistake") throw new UserError("Mend it so.");
    terminal.print(terminal.paint("green", JSON.stringify(options)));
  },
});
const save = defineCommand({
  positionals: ["FILE..."],
  options: { force: forceOption },
  async run({ options, positionals, terminal }) {
    const files = positionals.map((path) => ({ path, content: "new" }));
    await writeFiles(terminal, files, options);
  },
});
const registry = {
  echo: { summary: "Echo options", load: async () => ({ command: echo }) },
  save: { summary: "Save files", load: async () => ({ command: save }) },
};
const run = (args, session = {}) => runCli(args, { registry, ...session });

test("options arrive typed", async () => {
  const { exitCode, stdout } = await run(["echo", "f", "--port=80", "--tag", "a", "--tag", "b"]);
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ port: 80, tag: ["a", "b"] });
});

test.each([
  ["ecko", 'Unknown command "ecko". Did you mean echo?'],
  ["constructor", 'Unknown command "constructor".'],
  ["echo f --prot 1", "Unknown option --prot. Did you mean --port?"],
  ["echo f --port", "--port needs a value"],
  ["echo f --tag --port 1", "--tag needs a value"],
  ["echo f --port 8e3", "whole number from 0 to 65535"],
  ["echo f --pve 7", "one of 8, 9"],
  ["echo", "FILE is missing"],
  ["echo f g", 'Unexpected argument "g"'],
])("`%s` is a usage error", async (line, message) => {
  expect(await run(line.split(" "))).toEqual({ exitCode: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("help and version go to standard output", async () => {
  expect((await run(["--help"])).stdout).toMatch(/echo +Echo options/);
  expect((await run(["help", "echo"])).stdout).toMatch(/--port N +Port/);
  expect((await run(["--version"])).stdout).toBe(`${manifest.version}\n`);
});

test("a user's mistake has no stack trace, and is JSON under --json", async () => {
  expect(await run(["--json", "echo", "mistake"])).toEqual({
    exitCode: 1,
    stdout: '{"error":"Mend it so."}\n',
    stderr: "error: Mend it so.\n",
  });
});

test("colour is for terminals without NO_COLOR", async () => {
  expect((await run(["echo", "f"], { answers: [] })).stdout).toContain("\x1b[32m");
  expect((await run(["echo", "f"], { answers: [], env: { NO_COLOR: "1" } })).stdout).not.toContain("\x1b");
});

test.each([
  ["a script", [], undefined, false],
  ["a script with --force", ["--force"], undefined, true],
  ["a user who declines", [], [[/Overwrite/, ""]], false],
  ["a user who agrees", [], [[/Overwrite/, "y"]], true],
])("%s writes every file or none", async (_who, flags, answers, written) => {
  const folder = mkdtempSync(join(tmpdir(), "files-"));
  const [fresh, existing] = [join(folder, "fresh"), join(folder, "existing")];
  writeFileSync(existing, "old");
  const { exitCode } = await run(["save", fresh, existing, ...flags], { answers });
  expect([exitCode, existsSync(fresh), readFileSync(existing, "utf8")]).toEqual(
    written ? [0, true, "new"] : [1, false, "old"],
  );
  rmSync(folder, { recursive: true });
});
