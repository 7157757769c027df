import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import {
  ApiError,
  atLeast,
  isDigestMismatch,
  isForbidden,
  isLockTimeout,
  isMissing,
  isVmIdTaken,
  parseEndpoint,
  PveError,
  settingsFromEnvironment,
  settingsProblems,
  TaskError,
  url,
} from "../../provider/pve";
import { permissionAdvice } from "../../provider/pve/privileges";
import { percentIn } from "../../provider/pve/task-log";
import { encodeParams } from "../../provider/pve/url";
import { upid } from "./server";

const hostile = fc.string({ unit: fc.constantFrom(..."/\\.?#%&=;+ @!:\n\0é☃a2F") });
const anyText = fc.oneof(hostile, fc.string({ unit: "binary" }));

describe("paths and parameters", () => {
  test("a value is refused, or reaches PVE as exactly one segment", () => {
    fc.assert(
      fc.property(anyText, (name) => {
        let path: string;
        try {
          path = url`/access/groups/${name}/x`;
        } catch (error) {
          return void expect(error).toBeInstanceOf(PveError);
        }
        const { pathname, search, hash } = new URL(`https://pve.test${path}`);
        // PVE decodes the path first and splits it afterwards.
        expect([decodeURIComponent(pathname).split("/"), search + hash]).toEqual([
          ["", "access", "groups", name, "x"],
          "",
        ]);
      }),
      { numRuns: 1000 },
    );
  });

  test("empty names, dots and slashes are refused, except the slashes of volumes and networks", () => {
    for (const name of ["", ".", "..", "u@pve/token/t", undefined]) {
      expect(() => url`/access/users/${name}`).toThrow("cannot name an object");
    }
    expect(url`/access/users/${"a b!é@pve"}`).toBe("/access/users/a%20b!%C3%A9%40pve");
    expect(url`/nodes/n/storage/${"s"}/content/${"s:iso/a.iso"}`).toBe("/nodes/n/storage/s/content/s%3Aiso%2Fa.iso");
    expect(url`/cluster/firewall/ipset/${"s"}/${"192.0.2.0/24"}`).toMatch(/s\/192.0.2.0%2F24$/);
    expect(() => url`/nodes/n/storage/s/content/${"s:iso/../a"}`).toThrow(PveError);
  });

  test("no value smuggles a second parameter, also where a semicolon parts them", () => {
    fc.assert(
      fc.property(anyText, fc.array(anyText), (one, many) => {
        const pairs = encodeParams({ one, many, on: true, gone: undefined }).split(/[&;]/);
        const decoded = pairs.map((pair) => pair.replaceAll("+", " ").split("=").map(decodeURIComponent));
        expect(decoded).toEqual([["one", one], ...many.map((item) => ["many", item]), ["on", "1"]]);
      }),
    );
    expect(() => encodeParams({ size: NaN })).toThrow("size cannot be sent");
  });
});

describe("settings", () => {
  test.each([
    ["pve1", "https://pve1:8006"],
    [" PVE1:8443/ \n", "https://pve1:8443"],
    ["pve1:443", "https://pve1"],
    ["https://pve1:8006/api2/json/", "https://pve1:8006"],
    ["https://pve1:8006/#v1:0:18:4", "https://pve1:8006"],
    ["https://example.com/pve/api2/json", "https://example.com/pve"],
    ["2001:db8::1", "https://[2001:db8::1]:8006"],
    ["[2001:db8::1]:8007", "https://[2001:db8::1]:8007"],
  ])("the endpoint %j is %s", (text, expected) => expect(parseEndpoint(text).url).toBe(expected));

  test("any text is an HTTPS endpoint or a clear error", () => {
    fc.assert(
      fc.property(anyText, (text) => {
        const result = settingsProblems({ endpoints: [text] }).find(({ property }) => property === "endpoint");
        expect(result?.message ?? parseEndpoint(text).url).toMatch(/^https:\/\/|endpoint|Write it like/);
      }),
    );
  });

  test("all mistakes are reported together, and none repeats a secret", () => {
    const problems = settingsProblems({
      endpoints: ["https://root:hunter2@pve1", "http://pve2"],
      apiToken: "hunter2",
      fingerprints: ["AB:CD"],
      caCertificate: "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----",
      headers: { "X-Key": "hunter2\r\nHost: other", "Content-Length": "1" },
      concurrency: 0,
      vmIdRange: { min: 99 },
    });
    expect(problems.map(({ property }) => property).join(" ")).toBe(
      'endpoint fallbackEndpoints[0] apiToken fingerprints[0] caCertificate headers["X-Key"] headers["Content-Length"] concurrency vmIdRange.min',
    );
    expect(JSON.stringify(problems)).not.toContain("hunter2");
    expect(settingsProblems({ endpoints: ["pve1"], username: "root" })).toMatchObject([
      { property: "username" },
      { property: "password" },
    ]);
    expect(settingsProblems({ endpoints: ["pve1"], apiToken: "PVEAPIToken=a.b@ad!ci=1234\n" })).toEqual([]);
  });

  test("the environment gives only what is set", () => {
    const env = {
      PROXMOX_VE_ENDPOINT: "a, b",
      PROXMOX_VE_PASSWORD: " x ",
      PROXMOX_VE_OTP: "",
      PROXMOX_VE_INSECURE: "false",
    };
    expect(settingsFromEnvironment(env)).toStrictEqual({ endpoints: ["a", "b"], password: " x ", insecure: false });
  });
});

describe("what PVE's errors mean", () => {
  function failuresIn(recording: string) {
    const lines = readFileSync(join(__dirname, `../recordings/${recording}.jsonl`), "utf8")
      .trim()
      .split("\n");
    return lines.flatMap((text, index) => {
      const { request, response, task } = JSON.parse(text);
      const [path, query] = request.path.split("?");
      const params = { ...request.body, ...Object.fromEntries(new URLSearchParams(query)) };
      const { status, body } = response;
      const error = task
        ? new TaskError({ label: "task", upid: body.data, exitStatus: task.exitstatus, log: [] })
        : new ApiError({
            request: { ...request, path, params },
            status,
            reason: body?.message ?? response.reason,
            errors: body?.errors,
          });
      return status !== 200 || task ? [{ line: index + 1, error }] : [];
    });
  }
  const linesWhere = (recording: string, predicate) =>
    failuresIn(recording).flatMap(({ line, error }) => (predicate(error) ? line : []));

  test("every recorded way of saying that an object is missing is known, and nothing else counts", () => {
    const otherwise = new RegExp(
      "task failed: OK|already (exists|defined)|File exists|hostname lookup|\\(501\\)|not running|only backups|" +
        "unable to parse|invalid format|type check|not defined in schema|not optional|migrated to rules",
    );
    expect(linesWhere("missing-objects", isMissing)).toEqual(
      linesWhere("missing-objects", ({ message }) => !otherwise.test(message)),
    );
    expect(linesWhere("missing-objects", isMissing).length).toBeGreaterThan(110);
    expect(linesWhere("auth", isMissing)).toEqual([]);
  });

  const refusal = (path: string, reason: string, params = {}) =>
    new ApiError({ request: { method: "POST", path, params }, status: 500, reason });
  const failedTask = (id: string, exitStatus: string) =>
    new TaskError({ label: "task", upid: id, exitStatus, log: [] });

  test("a missing storage or node does not make a guest missing", () => {
    expect(isMissing(refusal("/nodes/pve1/qemu/100", "storage 'nfs' does not exist"))).toBe(false);
    expect(isMissing(failedTask(upid("qmdestroy"), "storage 'nfs' does not exist"))).toBe(false);
    expect(isMissing(refusal("/nodes/pve9/qemu/100", "no such cluster node 'pve9'", { target: "pve9" }))).toBe(false);
  });

  test("the lock of a new id means that it is taken; that of the source is only busy", () => {
    const flock = (vmid: number) => `can't lock file '/var/lock/qemu-server/lock-${vmid}.conf' - got timeout`;
    const verdicts = (error) => [isVmIdTaken(error), isLockTimeout(error)];
    expect(verdicts(failedTask(upid("qmclone", 9000), flock(101)))).toEqual([true, false]);
    expect(verdicts(failedTask(upid("qmclone", 9000), flock(9000)))).toEqual([false, true]);
    expect(verdicts(refusal("/nodes/pve1/qemu", flock(101), { vmid: 101 }))).toEqual([true, false]);
    expect(verdicts(refusal("/nodes/pve1/qemu/101/config", flock(101)))).toEqual([false, true]);
    expect(linesWhere("missing-objects", isVmIdTaken)).toEqual([36, 38, 43, 44, 49]);
    expect(linesWhere("vm-clone-parallel", isVmIdTaken)).toEqual([23, 29]);
  });

  test("digest mismatches and refusals inside tasks are recognised", () => {
    expect(linesWhere("firewall", isDigestMismatch)).toEqual([8, 15, 22, 48, 50]);
    expect(linesWhere("auth", isForbidden)).toContain(76);
  });

  test("every recorded lack of rights gets a remedy", () => {
    const denials = failuresIn("auth").filter(({ error }) => /Permission check|only root/i.test(error.message));
    expect(denials.length).toBeGreaterThan(45);
    for (const { error } of denials) {
      expect(permissionAdvice(error.message, "ops@pve!ci")).toMatch(/pveum |token is not enough/);
    }
  });
});

test("versions compare by number", () => {
  expect([atLeast("9.0.3", "9.0"), atLeast("8.10", "8.4"), atLeast("8.4-1", "9"), atLeast("9.1", "9.1.19")]).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("progress is read from the lines of qemu-img, wget and restores, but not of fsck", () => {
  const lines = [
    "transferred 1 GiB of 4 GiB (25.70%)",
    "  32768K ........ 43% 9.9M 4s",
    "progress 7% (read 1 bytes)",
    "44/32768 files (0.0% non-contiguous)",
  ];
  expect(lines.map(percentIn)).toEqual([25, 43, 7, undefined]);
});
