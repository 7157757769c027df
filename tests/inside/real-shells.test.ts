// The scripts that guests are sent, run by this machine's shells inside a temporary folder.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { text } from "node:stream/consumers";
import { systemClock } from "../../provider/pve";
import { poll } from "../../provider/pve/poll";
import { inspectFile, readFile, removeFile, runCommand, writeFile } from "../../provider/resources/inside/shell";
import { NoAnswer } from "../../provider/resources/inside/shell/channel";
import { posix } from "../../provider/resources/inside/shell/posix";
import { powershell } from "../../provider/resources/inside/shell/powershell";
import { Shell } from "../../provider/resources/inside/shell/shell";
import { filePayload, textPayload } from "../../provider/resources/storage/transfer/payload";
import { digest, useFolder } from "../storage/web";
import { findProgram } from "../support/debian-programs";

const inFolder = useFolder();

function shellOf(dialect, program, { losses = 0 } = {}) {
  const operation = { clock: systemClock, signal: new AbortController().signal, status() {}, warn() {} };
  const pve = {
    ...operation,
    poll: (probe, options) => poll(operation, probe, options),
    exclusive: (_, work) => work(),
  };
  const channel = {
    partBytes: async () => 45 * 1024,
    put: dialect === powershell ? async (path, content) => fs.writeFileSync(path, content) : undefined,
    async send([, ...args], script) {
      // Neither this machine's /var/lib nor its systemd is for a test to use.
      const confined = script.replace("/var/lib/", `${inFolder()}/`).replaceAll("systemd-run", "no-such-program");
      const child = spawn(program, args, { env: { PATH: process.env.PATH, HOME: inFolder(), SystemRoot: inFolder() } });
      child.stdin.end(confined);
      const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
      if (losses-- > 0) throw new NoAnswer("lost");
      return { stdout, stderr };
    },
  };
  return new Shell(pve as never, "VM 100", dialect, channel, 5000);
}

describe.each(["sh", "bash"])("%s", (program) => {
  const run = (command, options?) => runCommand(shellOf(posix, program, options), "it", command, "test");

  test("passes a script, its variables and its input on as they are", async () => {
    const value = `'a' "b" $(id) \`id\` \\ é\n\n`;
    const environment = { VALUE: value, job: "mine", PATH: "/usr/bin:/bin" };
    const script = 'printf "%s|%s|" "$VALUE" "$job"; cat; echo warning >&2; umask; exit 3';
    expect(await run({ run: script, environment, stdin: value })).toEqual({
      exitCode: 3,
      stdout: `${value}|mine|${value}0022\n`,
      stderr: "warning\n",
    });
    expect(fs.readdirSync(inFolder())).toEqual([]);
  });

  test.each([
    [{ run: "false\r\necho on" }, 1, ""],
    [{ run: "#!/bin/bash\nfalse; echo $((2**3))" }, 0, "8\n"],
    [{ run: "\uFEFF#!/bin/bash\r\necho $((2**3))\r\n" }, 0, "8\n"],
    [{ run: "echo $((2**3))", interpreter: ["bash", "-ec"] }, 0, "8\n"],
    [{ run: "true", interpreter: ["no-such-program"] }, 127, ""],
    [{ run: "wc -c", stdin: "x".repeat(200_000) }, 0, "200000\n"],
  ])("runs command %# with the right interpreter", async (command, exitCode, stdout) => {
    expect(await run(command)).toMatchObject({ exitCode, stdout });
  });

  test("runs a command once, however often it is asked", async () => {
    await run({ run: 'echo ran >>"$HOME/log"' }, { losses: 3 });
    expect(fs.readFileSync(inFolder("log"), "utf8")).toBe("ran\n");
  });

  test("stops a command and its children at the timeout", async () => {
    const script = 'sleep 600 & echo $! >"$HOME/child"; echo begun; wait';
    await expect(run({ run: script, timeout: "1s" })).rejects.toThrow(/did not end within 1s[^]*begun/);
    const stat = `/proc/${fs.readFileSync(inFolder("child"), "utf8").trim()}/stat`;
    const isAlive = () =>
      fs.promises.readFile(stat, "utf8").then(
        (line) => !line.includes(") Z"),
        () => false,
      );
    while (await isAlive()) await systemClock.sleep(10);
  });

  test("writes, inspects, reads and removes a file whose name a shell would run", async () => {
    const shell = shellOf(posix, program, { losses: 1 });
    const path = inFolder("new folder", "-a b; $(id) 'q' *");
    const bytes = randomBytes(150_000);
    fs.writeFileSync(inFolder("source"), bytes);
    const facts = await writeFile(shell, { path, content: await filePayload(inFolder("source")), mode: "0640" });
    expect(facts).toMatchObject({ sha256: digest(bytes), mode: "640" });
    expect((await readFile(shell, path)).equals(bytes)).toBe(true);
    expect(await writeFile(shell, { path, content: textPayload("") })).toEqual({ ...facts, sha256: digest("") });
    await expect(writeFile(shell, { path, content: textPayload("x"), owner: "no-such-user" })).rejects.toThrow("chown");
    await expect(writeFile(shell, { path, content: { ...textPayload("x"), sha256: "0" } })).rejects.toThrow("damaged");
    expect(await inspectFile(shell, path)).toMatchObject({ sha256: digest("") });
    await expect(inspectFile(shell, inFolder())).rejects.toThrow("is a folder");
    await removeFile(shell, path);
    expect([await readFile(shell, path), fs.readdirSync(inFolder("new folder"))]).toEqual([undefined, []]);
  });
});

const pwsh = findProgram("pwsh");
(pwsh ? describe : describe.skip)("PowerShell (skipped without pwsh)", () => {
  test("runs a command once, with its variables and its input", async () => {
    const command = {
      run: 'Add-Content "$env:HOME/log" ran; "$env:VALUE " + [Console]::In.ReadToEnd().Trim().Length; exit 3',
      interpreter: [pwsh, "-NoProfile", "-Command"],
      environment: { VALUE: "a='b' $(c) é" },
      stdin: "x".repeat(50_000),
    };
    const outcome = await runCommand(shellOf(powershell, pwsh, { losses: 2 }), "it", command, "test");
    expect(outcome).toEqual({ exitCode: 3, stdout: "a='b' $(c) é 50000\n", stderr: "" });
    expect(fs.readFileSync(inFolder("log"), "utf8")).toBe("ran\n");
  }, 300_000);

  test("writes, replaces and removes a file", async () => {
    const shell = shellOf(powershell, pwsh);
    const path = inFolder("new folder", "a [b] $(c).txt");
    for (const content of ["one", "two".repeat(30_000)]) {
      const { words } = await shell.askWithData("write", "job", path, content, digest(content), "", "");
      expect([words, fs.readFileSync(path, "utf8")]).toEqual([["file", digest(content)], content]);
    }
    await removeFile(shell, path);
    expect(fs.readdirSync(inFolder("new folder"))).toEqual([]);
  }, 300_000);
});
