import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { withNodeFiles } from "../../provider/ssh";
import { describeWith, findProgram, runProgram } from "../support/debian-programs";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

describeWith(["sshd", "libnss_wrapper.so", "ssh-keygen", "ssh-agent", "ssh-add"], "against OpenSSH on loopback", () => {
  // The user exists only in this sshd's own passwd file. Run as root, sshd would need a system account and /run/sshd.
  const user = { username: "tester", uid: userInfo().uid || 61234, gid: userInfo().gid || 61234 };
  const pve = { signal: new AbortController().signal, exclusive: (_, work) => work() };
  const children = [];
  let folder, port, login;
  const at = (name) => join(folder, name);
  const text = (name) => fs.readFileSync(at(name), "utf8");
  const use = (settings, work = (files) => files.read(at("client.pub"))) =>
    withNodeFiles(pve, { username: user.username, nodes: { pve1: `127.0.0.1:${port}` }, ...settings }, "pve1", work);

  beforeAll(async () => {
    folder = fs.mkdtempSync(join(tmpdir(), "sshd-"));
    port = await freePort();
    const keys = { host: "ed25519", ecdsa: "ecdsa", client: "ed25519", stranger: "ed25519" };
    for (const [name, type] of Object.entries(keys)) runProgram("ssh-keygen", "-t", type, "-N", "", "-f", at(name));
    for (const name of ["sshd", "libnss_wrapper.so"]) fs.copyFileSync(findProgram(name), at(name));
    fs.writeFileSync(at("passwd"), `tester:*:${user.uid}:${user.gid}::${folder}:/bin/false\n`);
    fs.writeFileSync(at("group"), `tester:*:${user.gid}:\n`);
    const env = {
      LD_PRELOAD: at("libnss_wrapper.so"),
      NSS_WRAPPER_PASSWD: at("passwd"),
      NSS_WRAPPER_GROUP: at("group"),
    };
    const config = [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${at("host")}`,
      `HostKey ${at("ecdsa")}`,
      `AuthorizedKeysFile ${at("client.pub")}`,
      "PasswordAuthentication no",
      "StrictModes no",
      "PidFile none",
      "Subsystem sftp internal-sftp",
    ];
    fs.writeFileSync(at("config"), config.join("\n"));
    for (const name of ["", ...fs.readdirSync(folder)]) fs.chownSync(at(name), user.uid, user.gid);
    const sshd = spawn(at("sshd"), ["-D", "-e", "-f", at("config")], { env, uid: user.uid, gid: user.gid });
    children.push(sshd);
    expect(String(await once(sshd.stderr, "data"))).toContain("Server listening");
    login = { privateKey: text("client"), hostKeys: [runProgram("ssh-keygen", "-lf", at("host.pub"))] };
  });

  afterAll(() => {
    for (const child of children) child.kill();
    fs.rmSync(folder, { recursive: true });
  });

  test("writes, replaces, reads and removes a file whose name a shell would run", async () => {
    const path = at("snippets/a b; $(id) 'q'.sh");
    const large = Buffer.alloc(700_000, "é");
    await use(login, async (files) => {
      await files.write(path, "");
      expect(await files.read(path)).toHaveLength(0);
      await files.write(path, Readable.from([large, large]), { mode: 0o700 });
      expect(fs.statSync(path).mode & 0o777).toBe(0o700);
      expect((await files.read(path)).equals(Buffer.concat([large, large]))).toBe(true);
      await files.remove(path);
      await files.remove(path);
      expect(await files.read(path)).toBeUndefined();
    });
    expect(fs.readdirSync(at("snippets"))).toEqual([]);
  });

  test("a failed transfer leaves the old file and nothing else", async () => {
    async function* broken() {
      yield Buffer.from("half");
      throw new Error("source failed");
    }
    await use(login, async (files) => {
      await files.write(at("kept/file"), "old");
      await expect(files.write(at("kept/file"), broken())).rejects.toThrow("source failed");
    });
    expect([fs.readdirSync(at("kept")), text("kept/file")]).toEqual([["file"], "old"]);
  });

  test("a folder that the user may not write is explained", async () => {
    fs.mkdirSync(at("closed"), 0o555);
    await expect(use(login, (files) => files.write(at("closed/a"), "x"))).rejects.toThrow(/on pve1.*Log in as root/);
  });

  test("logs in through an agent", async () => {
    const agent = spawn(findProgram("ssh-agent"), ["-D", "-a", at("agent")]);
    children.push(agent);
    await once(agent.stdout, "data");
    const add = spawn(findProgram("ssh-add"), ["-"], { env: { SSH_AUTH_SOCK: at("agent") } });
    add.stdin.end(text("client"));
    await once(add, "exit");
    expect(String(await use({ hostKeys: login.hostKeys, agentSocket: at("agent") }))).toBe(text("client.pub"));
  });

  test("trusts a hashed known_hosts entry, also for a key type that the host does not show first", async () => {
    fs.writeFileSync(at("known_hosts"), `# nodes\n[127.0.0.1]:${port} ${text("ecdsa.pub")}`);
    runProgram("ssh-keygen", "-H", "-f", at("known_hosts"));
    const privateKey = text("client").replaceAll("\n", "\r\n  ");
    expect(String(await use({ privateKey, knownHostsFile: at("known_hosts") }))).toBe(text("client.pub"));
  });

  test.each([
    ["unknown", () => `other.example.com ${text("host.pub")}`, "which is not in"],
    ["changed", () => `[127.0.0.*]:${port} ${text("stranger.pub")}`, "has another key for it"],
    ["revoked", () => `* ${text("host.pub")}@revoked * ${text("host.pub")}`, "marks as revoked"],
  ])("refuses a host key that is %s, and shows its fingerprint", async (name, entries, cause) => {
    fs.writeFileSync(at(name), entries());
    const attempt = use({ privateKey: login.privateKey, knownHostsFile: at(name) });
    await expect(attempt).rejects.toThrow(cause);
    await expect(attempt).rejects.toThrow(login.hostKeys[0].split(" ")[1]);
  });

  test("says what is wrong with a pin or a key", async () => {
    await expect(use({ ...login, hostKeys: [text("stranger.pub")] })).rejects.toThrow("not in ssh.hostKeys");
    await expect(use({ ...login, hostKeys: ["aa:bb"] })).rejects.toThrow("neither a SHA256");
    await expect(use({ ...login, privateKey: text("stranger") })).rejects.toThrow("refused the SSH login");
    await expect(use({ ...login, privateKey: text("client.pub") })).rejects.toThrow("not its path or its .pub half");
    runProgram("ssh-keygen", "-t", "ecdsa", "-a", "1", "-N", "passphrase", "-f", at("locked"));
    await expect(use({ ...login, privateKey: text("locked") })).rejects.toThrow("has a passphrase");
  });
});
