import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inRoot } from "../../tools/paths";
import { compileEngine } from "../../tools/toolchain/compile";
import { ensureEngine } from "../../tools/toolchain/engine";
import { pulumiVersion } from "../../tools/toolchain/pins";

jest.mock("../../tools/toolchain/compile", () => ({ sourceDigest: () => "sources", compileEngine: jest.fn() }));
jest.mock("../../tools/support/script", () => ({ ...jest.requireActual("../../tools/support/script"), say() {} }));

const archiveName = `pulumi-v${pulumiVersion}-${process.platform}-${process.arch}.tar.gz`;
let folder, home, server, served, requests;

function programs(name, files) {
  mkdirSync(join(folder, name));
  for (const file of files) writeFileSync(join(folder, name, file), name);
  return join(folder, name);
}

function install(env = {}, request = {}) {
  const TOOLCHAIN_RELEASES = `http://127.0.0.1:${server.address().port}`;
  return ensureEngine({ home, env: { PATH: "", TOOLCHAIN_RELEASES, ...env }, ...request });
}

beforeEach(async () => {
  jest.clearAllMocks();
  folder = realpathSync(mkdtempSync(join(tmpdir(), "toolchain-")));
  home = join(folder, "home");
  programs("pulumi", ["pulumi", "pulumi-language-nodejs"]);
  const archive = execFileSync("tar", ["-czf", "-", "pulumi"], { cwd: folder });
  const checksums = `${createHash("sha256").update(archive).digest("hex")}  ${archiveName}\n`;
  served = { [archiveName]: archive, [`pulumi-${pulumiVersion}-checksums.txt`]: checksums };
  requests = 0;
  server = createServer((request, response) => {
    requests++;
    const body = served[request.url.replace(`/v${pulumiVersion}/`, "")];
    response.writeHead(body ? 200 : 404, { connection: "close" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
});

afterEach(() => {
  server.close();
  rmSync(folder, { recursive: true });
});

test("installs that run at once, or later, download the release once", async () => {
  const [bin] = await Promise.all([install(), install(), install()]);
  await install();
  expect(readFileSync(join(bin, "pulumi-language-nodejs"), "utf8")).toBe("pulumi");
  expect(requests).toBe(2);
});

test("a release that does not match its checksum is not installed", async () => {
  served[archiveName] = "truncated";
  await expect(install()).rejects.toThrow("does not match the release's checksum");
  expect(existsSync(join(home, "bin"))).toBe(false);
});

test("with Go installed, the release is still downloaded", async () => {
  await install({ PATH: programs("go", ["go"]) });
  expect(compileEngine).not.toHaveBeenCalled();
  expect(requests).toBe(2);
});

test("on the Go route, no server is asked", async () => {
  await install({ PATH: programs("go", ["go"]), TOOLCHAIN_ROUTE: "go" });
  expect(compileEngine).toHaveBeenCalledTimes(1);
  expect(requests).toBe(0);
});

test("a download that fails falls back to Go", async () => {
  served = {};
  await install({ PATH: programs("go", ["go"]) });
  expect(requests).toBe(1);
  expect(compileEngine).toHaveBeenCalledTimes(1);
});

test("the user's pulumi is used only if it has a Node.js host, and never for generating", async () => {
  const complete = join(folder, "pulumi");
  expect(await install({ PATH: complete })).toBe(complete);
  expect(await install({ PATH: complete }, { pinned: true })).toBe(join(home, "bin"));
  expect(await install({ PATH: programs("bare", ["pulumi"]) })).toBe(join(home, "bin"));
});

test("the lock of an install that was killed does not block the next", async () => {
  mkdirSync(home);
  symlinkSync(String(spawnSync("true").pid), join(home, "install.lock"));
  expect(existsSync(join(await install(), "pulumi"))).toBe(true);
});

test.each(["tools/toolchain/go/go.mod", "examples/clone-go/go.mod"])("%s pins the same Pulumi", (path) => {
  expect(readFileSync(inRoot(path), "utf8")).toContain(`github.com/pulumi/pulumi/sdk/v3 v${pulumiVersion}`);
});
