import { checkShape } from "../../provider/pve/shapes";
import { container } from "../containers/support";
import { readRecording, recordingNames } from "../replay/recording";
import { declare, useStack } from "../support/stack";
import { clone, makeTemplate } from "../support/vms";
import { tamper } from "./tamper";

const setUp = useStack({ nodes: 2 });

const withFields = (value) => (data) => {
  const spoilt = (row) => Object.fromEntries(Object.keys(row ?? {}).map((key) => [key, value]));
  return Array.isArray(data) ? data.map(spoilt) : spoilt(data);
};
const distortions: Record<string, (data) => unknown> = {
  null: () => null,
  text: () => "text",
  "an empty object": () => ({}),
  "a list of nulls": () => [null],
  "objects for fields": withFields({ a: [] }),
  "nulls for fields": withFields(null),
};

test.each(Object.keys(distortions))("%s in any read is no crash, and no reason to forget a resource", async (name) => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const program = {
    pool: declare("Pool"),
    web: clone({ tags: ["a"], networks: { net1: { bridge: "vmbr1" } } }),
    dns: container({ vmId: 101, networks: { net0: { bridge: "vmbr0", ipv4: "dhcp" } } }),
  };
  const paths = new Set<string>();
  let spoilt: string;
  tamper(async ({ method, path }, pass) => {
    const reply = await pass();
    if (method !== "GET" || reply.status !== 200) return reply;
    paths.add(path);
    const data = () => distortions[name](JSON.parse(reply.text).data);
    return path === spoilt ? { ...reply, text: JSON.stringify({ data: data() }) } : reply;
  });

  const withEachSpoilt = async (command: () => Promise<{ steps: object }>) => {
    paths.clear();
    await command();
    expect(paths.size).toBeGreaterThan(5);
    for (spoilt of [...paths]) {
      const outcome = await command().then(({ steps }) => JSON.stringify(steps), String);
      expect(`${spoilt}: ${outcome}`).not.toMatch(/TypeError|undefined|"delete"|\[object/);
    }
    spoilt = undefined;
  };
  await withEachSpoilt(() => stack.preview(program));
  await stack.apply(program);
  await withEachSpoilt(() => stack.fork().refresh());
});

test("a reply that no check foresaw is named with its request", async () => {
  const { stack } = setUp();
  tamper(async ({ path }, pass) => ({ ...(await pass()), ...(path === "/access/groups" && { text: '{"data":7}' }) }));
  await expect(stack.invoke("access:getGroups")).rejects.toThrow(/could not make sense of.*GET \/access\/groups/s);
});

test("every reply that PVE's own code gave passes the check of its shape", () => {
  const answered = recordingNames()
    .flatMap(readRecording)
    .filter(({ request, response }) => request.method === "GET" && response.status === 200);
  expect(answered.length).toBeGreaterThan(500);
  for (const { request, response } of answered) {
    expect(() => checkShape({ method: "GET", path: request.path.split("?")[0] }, response.body?.data)).not.toThrow();
  }
});
