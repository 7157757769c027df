import { chmodSync, copyFileSync, linkSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../paths";
import { digestOf, listFiles } from "../support/files";
import { run } from "../support/process";
import { say } from "../support/script";
import { pulumiVersion } from "./pins";

const mainModule = inRoot("tools/toolchain/go");
/** These hosts need an older Pulumi library. Its other requirements are the main module's, so Go compiles them once. */
export const languagesModule = inRoot("tools/toolchain/languages");

const hosts = {
  yaml: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml",
  java: "github.com/pulumi/pulumi-java/pkg/cmd/pulumi-language-java",
};
export type Host = keyof typeof hosts;

export function sourceDigest(): string {
  return digestOf(listFiles(mainModule).map((name) => join(mainModule, name)));
}

/** Compiles Pulumi's CLI and our development host from Go modules into the folder. */
export async function compileEngine(folder: string): Promise<void> {
  say(`Compiling Pulumi ${pulumiVersion} with Go. The first time takes about 7 minutes on 2 cores.`);
  await goBuild(mainModule, "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi", join(folder, "pulumi"));
  const host = join(folder, "pulumi-language-nodejs");
  await goBuild(mainModule, "./host", host);
  for (const language of ["python", "go"]) linkSync(host, join(folder, `pulumi-language-${language}`));

  const sdk = await run("go", ["list", "-m", "-f", "{{.Dir}}", "github.com/pulumi/pulumi/sdk/v3"], { cwd: mainModule });
  const runner = "pulumi-language-python-exec";
  copyFileSync(join(sdk.stdout.trim(), "python/cmd", runner), join(folder, runner));
  chmodSync(join(folder, runner), 0o755);
}

/** Pulumi's own host for one of the languages that the development host does not serve. */
export async function compileHost(folder: string, language: Host): Promise<void> {
  say(`Compiling Pulumi's ${language} host with Go.`);
  await goBuild(languagesModule, hosts[language], join(folder, `pulumi-language-${language}`));
}

export async function goBuild(module: string, target: string, output: string): Promise<void> {
  const started = Date.now();
  let log = "";
  const report = (): void => {
    const lines = log.split("\n").filter(Boolean);
    const modules = lines.filter((line) => line.startsWith("go: downloading")).length;
    const seconds = Math.round((Date.now() - started) / 1000);
    say(`  ${target}: ${modules} modules downloaded, ${lines.length - modules} packages compiled, ${seconds} s`);
  };
  const ticker = setInterval(report, 20_000);
  const linking = `-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=${pulumiVersion}`;
  try {
    await run("go", ["build", "-v", "-buildvcs=false", "-ldflags", linking, "-o", output, target], {
      cwd: module,
      onOutput: (text) => (log += text),
    });
  } finally {
    clearInterval(ticker);
  }
  report();
}
