import { catalogue } from "../../provider/catalogue";
import { type FieldNode, isSecret, secretPaths, valueAt } from "../../provider/fields";
import { unwrap } from "../../provider/plugin/values";
import { container } from "../containers/support";
import * as access from "../access/scenarios";
import * as apiObjects from "../api-object/scenarios";
import * as cluster from "../cluster/scenarios";
import * as containers from "../containers/scenarios";
import * as node from "../node/scenarios";
import * as notifications from "../notifications/scenarios";
import * as sdn from "../sdn/scenarios";
import * as storage from "../storage/scenarios";
import * as vms from "../vm/scenarios";
import { makeCertificate } from "../support/certificates";
import { tokenOf } from "../support/program";
import type { Run } from "../support/run";
import { type Scenario, startScenario } from "../support/scenario";
import { type Program, type Stack, asRoot, declare, secret, useStack } from "../support/stack";
import { clone, makeTemplate } from "../support/vms";
import { leaks } from "./leaks";
import { tamper } from "./tamper";

const kindOf = (declaration) => catalogue.resources.find(({ token }) => `proxmox:${token}` === tokenOf(declaration));
const textsIn = (value): string[] =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(textsIn) : [String(value)];

/** The values that the declarations call secret, each under "kind field". */
function secretsOf(program: Program) {
  return Object.values(program).flatMap((declaration) => {
    const { fields, token } = kindOf(declaration);
    const { values } = unwrap(JSON.parse(JSON.stringify(declaration.inputs)));
    return secretPaths(fields, values).map((path) => ({
      field: `${token} ${path.join(".")}`,
      texts: textsIn(valueAt(values, path)),
    }));
  });
}

/** Applies a program through a server that refuses each write once, and quotes the whole request. Gives all that was shown. */
async function applyUnderEcho(stack: Stack, program: Program) {
  const refused = new Set<string>();
  tamper(async ({ method, path, params = {}, anonymous }, pass, headers) => {
    const write = `${method} ${path} ${Object.keys(params)}`;
    if (method === "GET" || anonymous || refused.has(write)) return pass();
    refused.add(write);
    const text = JSON.stringify({ data: null, message: Object.values(headers).join(" "), errors: params });
    return { status: 400, statusText: "", contentType: "application/json", location: "", text };
  });
  const shown: string[] = [];
  const note = ({ statuses, warnings }: Run) => shown.push(...statuses, ...warnings, stack.plainState());
  for (let failed = true, known = -1; failed && known < refused.size;) {
    known = refused.size;
    failed = await stack.apply(program).then(
      (run) => !note(run),
      (error) => Boolean(note(error.run) && shown.push(error.message)),
    );
  }
  jest.restoreAllMocks();
  note(await stack.refresh());
  return shown.join("\n");
}

describe("the secret fields of every module", () => {
  const ownCertificate = declare("node:Certificate", { node: "pve1", privateKey: "made in the set-up" });
  const more: Scenario = {
    name: "a certificate and an Active Directory",
    async setUp() {
      const { cert, key } = await makeCertificate("pve1.example.com");
      Object.assign(ownCertificate.inputs, { chain: cert, privateKey: key });
      return { insecure: true };
    },
    stages: [
      {
        program: {
          ownCertificate,
          office: declare("access:ActiveDirectoryRealm", {
            server: "dc1.example.com",
            domain: "example.com",
            bindDn: "cn=pve",
            bindPassword: "canary-bind",
          }),
        },
      },
    ],
  };
  const scenarios = [
    { scenarios: [more] },
    access,
    apiObjects,
    cluster,
    containers,
    node,
    notifications,
    sdn,
    storage,
    vms,
  ]
    .flatMap((module) => module.scenarios)
    .filter(({ simulator, stages }) => simulator?.pve !== 8 && stages.some(({ program }) => secretsOf(program).length));

  test.each(scenarios)("stay out of errors, status lines and plain state: $name", async (scenario) => {
    const { simulator, stack } = await startScenario(scenario);
    try {
      for (const { program } of scenario.stages.filter((stage) => secretsOf(stage.program).length > 0)) {
        const shown = await applyUnderEcho(stack, program);
        const found = secretsOf(program).filter(({ texts }) => leaks(shown, texts).length > 0);
        expect(found).toEqual([]);
        expect(leaks(shown, [simulator.password, simulator.apiToken.split("=")[1]])).toEqual([]);
      }
    } finally {
      await simulator.stop();
    }
  });

  test("are in those scenarios for every kind that has any", () => {
    const takesSecret = (field: FieldNode): boolean => {
      if (field.kind === "map") return takesSecret(field.element);
      return field.kind === "leaf" ? field.role !== "output" && isSecret(field) : takesAny(field.fields);
    };
    const takesAny = (fields) => Object.values<FieldNode>(fields).some(takesSecret);
    const tried = scenarios.flatMap(({ stages }) => stages.flatMap(({ program }) => secretsOf(program)));
    const kinds = catalogue.resources.filter(({ fields }) => takesAny(fields)).map(({ token }) => token);
    expect(kinds.filter((token) => !tried.some(({ field }) => field.startsWith(`${token} `)))).toEqual([]);
  });
});

describe("a secret", () => {
  const setUp = useStack();

  test("of the login is not quoted back", async () => {
    const { sim, stack } = setUp();
    sim.requireSecondFactor("root@pam", "918273");
    stack.config = { ...asRoot(sim), otp: "918273", headers: { "X-Key": "canary-1", Cookie: "gate=canary-cookie" } };
    const shown = await applyUnderEcho(stack, { pool: declare("Pool") });
    expect(shown).toContain("[secret]");
    expect(leaks(shown, [sim.password, "918273", "canary-1", "canary-cookie", "PVE:root@pam:"])).toEqual([]);
  });

  test("that PVE makes up is secret from the start", async () => {
    const { stack } = setUp();
    const shown = await applyUnderEcho(stack, { ci: declare("access:Token", { user: "root@pam" }) });
    expect(leaks(shown, [stack.outputs("ci").value.split("=").at(-1)])).toEqual([]);
  });

  test("in an ordinary input is kept, however it is spelled for PVE", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    const shown = await applyUnderEcho(stack, {
      pool: declare("Pool", { comment: secret("canary comment\nwith a second line") }),
      web: clone({
        description: secret("canary déscription"),
        tags: secret(["Canary-Tag"]),
        smbios: { serial: secret("canary serial") },
        cloudInit: { user: secret("canary-user"), password: "canary password" },
      }),
      seeded: clone({ vmId: 101, cloudInit: { userData: secret("#cloud-config\nruncmd: [canary-command]\n") } }),
      dns: container({ vmId: 102, password: "canary root", searchDomains: secret(["canary.example.com"]) }),
    });
    expect(Object.keys(stack.state)).toHaveLength(4);
    expect(shown).toContain("[secret]");
    expect(leaks(shown.toLowerCase(), ["canary", "with a second line"])).toEqual([]);
    expect(leaks(shown, ["canary serial"])).toEqual([]);
  });

  test.each([
    clone({ cloudInit: { password: 918273645 } }),
    clone({ cpu: { cores: secret(-918273645) } }),
    clone({ cloudInit: { userData: secret("#cloud-config\na: 1\n  canary: [key\nb: 2\n") } }),
    clone({ cloudInit: { sshKeys: secret(["canary"]) } }),
    clone({ tags: secret(["canary tag"]) }),
  ])("that is invalid is not quoted (%#)", async (web) => {
    await makeTemplate(setUp().sim);
    const { message } = await setUp()
      .stack.preview({ web })
      .catch((error) => error);
    expect(message).toMatch(/^web: (cloudInit|cpu|tags)/);
    expect(message).not.toMatch(/canary|918273645/);
  });

  test.each([
    { headers: "X-Key: canary" },
    { headers: { "X-Key": ["canary"] } },
    { password: 918273645 },
    { apiToken: "canary" },
  ])("in a malformed configuration is not quoted (%#)", async (config) => {
    const { stack } = setUp();
    stack.config = config;
    const { message } = await stack.preview({}).catch((error) => error);
    expect(message).toContain(Object.keys(config)[0]);
    expect(message).not.toMatch(/canary|918273645/);
  });

  test("that is part of an id gets a warning, as Pulumi stores ids in clear", async () => {
    const { warnings } = await setUp().stack.preview({ pool: declare("Pool", { name: secret("canary") }) });
    expect(warnings).toEqual([expect.stringMatching(/^pool: name is secret, but .* id/)]);
  });
});
