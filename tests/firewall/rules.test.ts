import { firewallFiles } from "../../simulator/firewall";
import { useSimulator } from "../support/simulator";
import { Stack, declare, ref } from "../support/stack";

const sim = useSimulator();
const CLUSTER = "/cluster/firewall";
const guestRules = (vmid = 100) => `/nodes/pve1/qemu/${vmid}/firewall/rules`;

const allow = (port, more = {}) => ({
  direction: "in",
  action: "ACCEPT",
  protocol: "tcp",
  destinationPort: `${port}`,
  ...more,
});
const dropAll = { direction: "in", action: "DROP" };
const ruleSet = (inputs, options = {}) => ({ rules: declare("firewall:RuleSet", inputs, options) });
const onGuest = (rules, more = {}) => ruleSet({ vmId: 100, rules, ...more });

/** Adds a rule on top, as the web interface does. */
const addByHand = (path, port) =>
  sim().api.post(path, { type: "in", action: "ACCEPT", proto: "tcp", dport: port, enable: 1 });
const brief = (rules) => rules.map(({ dport = "all", enable }) => (enable ? dport : `(${dport})`)).join(" ");
const listed = async (path = guestRules()) => brief(await sim().api.get(path));
const said = (run) => JSON.stringify(run.warnings);

async function stackWithGuest() {
  await sim().api.post("/nodes/pve1/qemu", { vmid: 100 });
  return new Stack(sim());
}

describe("updating rules", () => {
  test("appending is one insertion, and the existing rules stay in force throughout", async () => {
    const stack = new Stack(sim());
    await stack.up(ruleSet({ cluster: true, rules: [allow(22), allow(8006)] }));
    const states = new Set();
    const record = () => !states.add(brief(firewallFiles(sim().cluster).get("cluster").rules));
    sim().faults.inject({ kind: "500", match: record });

    const { preview } = await stack.up(ruleSet({ cluster: true, rules: [allow(22), allow(8006), allow(443)] }));
    expect(preview.steps).toEqual({ rules: { op: "update", paths: ["rules[2]"] } });
    expect([...states]).toEqual(["22 8006", "(443) 22 8006", "22 8006 (443)", "22 8006 443"]);
  });

  test("a rule deleted by hand is drift, and returns to its position", async () => {
    const stack = await stackWithGuest();
    await stack.up(onGuest([allow(22), allow(80), dropAll]));
    await sim().api.delete(`${guestRules()}/1`);
    expect((await stack.refresh()).steps.rules.op).toBe("update");
    await stack.up();
    expect(await listed()).toBe("22 80 all");
  });

  test("rules swapped by hand are shown by position, and mended with one move", async () => {
    const stack = await stackWithGuest();
    await stack.up(onGuest([allow(22), allow(80), dropAll]));
    await sim().api.put(`${guestRules()}/2`, { moveto: 1 });
    expect((await stack.refresh()).steps).toEqual({ rules: { op: "update", paths: ["rules[1]", "rules[2]"] } });
    const writes = stack.writes().length;
    await stack.up();
    expect(stack.writes().length - writes).toBe(1);
    expect(await listed()).toBe("22 80 all");
  });

  test("a rule added by hand is deleted only after a preview has shown it", async () => {
    const stack = await stackWithGuest();
    await stack.up(onGuest([allow(22)]));
    await addByHand(guestRules(), 3389);
    await expect(stack.apply(onGuest([allow(22), allow(80)]))).rejects.toThrow(/added in PVE: .*port 3389.*--refresh/);
    expect(await listed()).toBe("3389 22");
    await stack.refresh();
    await stack.up();
    expect(await listed()).toBe("22 80");
  });

  test("somebody else's edit in mid-update stops it before it hits the wrong rule", async () => {
    const stack = await stackWithGuest();
    await stack.up(onGuest([allow(22), allow(80)]));
    const rival = { type: "in", action: "ACCEPT", proto: "tcp", dport: "25", enable: 1 };
    const intrude = ({ method }) =>
      method === "DELETE" && !firewallFiles(sim().cluster).get("vm-100").rules.unshift(rival);
    sim().faults.inject({ kind: "500", match: intrude });
    await expect(stack.apply(onGuest([allow(22)]))).rejects.toThrow("Somebody else changed the rules");
    expect(await listed()).toBe("25 22 80");
  });

  test("a rule that PVE refuses leaves the old ones in force, and the next up tidies up", async () => {
    const stack = await stackWithGuest();
    await stack.up(onGuest([allow(22), dropAll]));
    const dangling = onGuest([allow(2222, { source: "nowhere" }), dropAll]);
    await expect(stack.preview(dangling)).rejects.toThrow(/rules\[0\] refers to the alias .*nowhere/);
    await expect(stack.apply(dangling)).rejects.toThrow("which does not exist");
    const broken = onGuest([allow(80), allow("secureshell"), dropAll]);
    await expect(stack.apply(broken)).rejects.toThrow(/invalid port.*The rule: in ACCEPT tcp port secureshell/s);
    await expect(stack.apply(onGuest([allow(80), allow(2222, { macro: "SSH" }), dropAll]))).rejects.toThrow("macro");
    expect(await listed()).toMatch(/22 all$/);
    await stack.up(onGuest([allow(80), dropAll]));
    expect(await listed()).toBe("80 all");
  });

  test.each(["lost-before", "lost-after", "596", "lock-timeout"] as const)(
    "%s at any write is overcome in the same run, and no rule is doubled",
    async (kind) => {
      const stack = await stackWithGuest();
      const [first, second] = [
        onGuest([allow(22), allow(25), dropAll]),
        onGuest([allow(80), allow(22), dropAll, allow(443)]),
      ];
      let struck = 0;
      for (let at = 1; at === struck + 1; at++) {
        await stack.apply(first);
        const fault = sim().faults.inject({ kind, match: /^(POST|PUT|DELETE) /, at });
        await stack.apply(second);
        sim().faults.clear();
        expect(await listed()).toBe("80 22 all 443");
        struck += fault.struck;
      }
      expect(struck).toBe(5);
    },
  );
});

describe("a RuleSet on a clone", () => {
  async function stackWithClone() {
    await sim().api.post("/nodes/pve1/qemu", { vmid: 9000, template: 1 });
    for (const port of [9100, 22]) await addByHand(guestRules(9000), port);
    await sim().api.post("/nodes/pve1/qemu/9000/clone", { newid: 100 });
    return new Stack(sim());
  }

  test("says that the inherited rules stay, keeps them below its own, and leaves them at destroy", async () => {
    const stack = await stackWithClone();
    const { preview } = await stack.up(onGuest([allow(80), allow(22)]));
    expect(said(preview)).toMatch(/stay below the new ones.*port 22.*port 9100/);
    expect(await listed()).toBe("80 22 22 9100");
    expect(stack.outputs("rules").inheritedRules).toEqual([allow(22), allow(9100)]);
    await stack.up(onGuest([allow(80)]));
    await stack.destroy();
    expect(await listed()).toBe("22 9100");
  });

  test("that the program makes itself is announced, and follows the guest when that is replaced", async () => {
    const stack = await stackWithClone();
    const program = (vmId: number) => ({
      vm: declare("VirtualMachine", { vmId, clone: { vmId: 9000 }, started: false }),
      ...ruleSet({ vmId: ref("vm", "vmId"), rules: [allow(80)] }),
      on: declare("firewall:Options", { vmId: ref("vm", "vmId"), enabled: true }),
    });
    expect(said((await stack.up(program(200))).preview)).toContain("Any rules that the new guest inherits stay");
    await stack.up(program(201));
    expect(await listed(guestRules(201))).toBe("80 22 9100");
    expect(firewallFiles(sim().cluster).has("vm-200")).toBe(false);
  });

  test("does not mind what happens to the inherited rules by hand", async () => {
    const stack = await stackWithClone();
    await stack.up(onGuest([allow(80)]));
    await sim().api.put(`${guestRules()}/1`, { enable: 0 });
    await stack.expectSettled();
    await stack.up(onGuest([allow(443)]));
    expect(await listed()).toBe("443 (22) 9100");
  });

  test("deletes them when told, says so, and brings them back when no longer told or destroyed", async () => {
    const stack = await stackWithClone();
    const { preview } = await stack.up(onGuest([allow(80)], { inherited: "delete" }));
    expect(said(preview)).toMatch(/are deleted.*port 22/);
    expect(await listed()).toBe("80");
    await stack.up(onGuest([allow(80)]));
    expect(await listed()).toBe("80 22 9100");
    await stack.up(onGuest([allow(22)], { inherited: "delete" }));
    expect(await listed()).toBe("22");
    await stack.destroy();
    expect(await listed()).toBe("22 9100");
  });
});

describe("whose rules", () => {
  test("a guest that is gone takes them along, and nothing is written for its id", async () => {
    const stack = await stackWithGuest();
    await stack.up({ ...onGuest([allow(22)]), on: declare("firewall:Options", { vmId: 100, enabled: true }) });
    await sim().api.delete("/nodes/pve1/qemu/100");
    expect((await stack.fork().refresh()).steps).toEqual({ rules: { op: "delete" }, on: { op: "delete" } });
    await stack.destroy();
    await expect(stack.apply(onGuest([allow(22)]))).rejects.toThrow("There is no guest 100");
    expect(firewallFiles(sim().cluster).has("vm-100")).toBe(false);
  });

  test("a RuleSet that is given another Pulumi name keeps its rules, once", async () => {
    const stack = await stackWithGuest();
    const { rules } = onGuest([allow(22), dropAll]);
    await stack.up({ before: rules });
    await stack.up({ after: rules });
    expect(await listed()).toBe("22 all");
  });

  test("two RuleSets for one list are refused", async () => {
    const stack = await stackWithGuest();
    const program = { ...onGuest([allow(22)]), more: { ...onGuest([allow(80)]).rules, dependsOn: ["rules"] } };
    await expect(stack.preview(program)).rejects.toThrow("Another RuleSet has the rules of vm/100");
    await expect(stack.apply(program)).rejects.toThrow("Another RuleSet");
    expect(await listed()).toBe("22");
  });

  test("the get functions find what exists in every firewall", async () => {
    const stack = await stackWithGuest();
    await addByHand(guestRules(), 22);
    await sim().api.post("/nodes/pve1/qemu/100/firewall/aliases", { name: "Me", cidr: "192.0.2.5" });
    await sim().api.put("/nodes/pve1/firewall/options", { enable: 0 });
    expect(await stack.invoke("firewall:getRuleSets")).toMatchObject({ ruleSets: [{ vmId: 100, rules: [allow(22)] }] });
    expect(await stack.invoke("firewall:getAliases")).toMatchObject({ aliases: [{ vmId: 100, name: "Me" }] });
    expect(await stack.invoke("firewall:getOptions", { node: "pve1" })).toMatchObject({ enabled: false });
  });
});

describe("turning the cluster's firewall on", () => {
  const on = (more = {}, dependsOn = []) => ({
    on: declare("firewall:Options", { cluster: true, enabled: true, ...more }, { dependsOn }),
  });
  const withRules = (...rules) => ({ ...ruleSet({ cluster: true, rules }), ...on({}, ["rules"]) });
  const group = { admin: declare("firewall:SecurityGroup", { rules: [allow("8000:8010")] }) };
  const management = {
    management: declare("firewall:IpSet", { cluster: true, entries: [{ cidr: "198.51.100.0/24" }] }),
  };

  test("warns in the preview unless something admits the API", async () => {
    const warning = async (program) => said(await new Stack(sim()).preview(program));
    expect(await warning(on())).toContain("no rule admits the API");
    expect(await warning(withRules({ direction: "in", action: "ACCEPT", macro: "Ping" }, allow("ssh")))).toContain(
      "no rule admits",
    );
    expect(await warning(withRules(allow(8006, { enabled: false })))).toContain("no rule admits");
    expect(await warning(withRules(dropAll, allow(8006)))).toContain("shuts everyone out");
    for (const safe of [
      withRules(allow(8006, { source: "192.0.2.0/24" }), dropAll),
      withRules({ ...dropAll, source: "203.0.113.0/24" }, allow(8006)),
      { ...group, ...withRules({ securityGroup: ref("admin", "name") }) },
      { ...management, ...on({}, ["management"]) },
      on({ policyIn: "ACCEPT" }),
      on({ enabled: false }),
    ]) {
      expect(await warning(safe)).not.toContain("API");
    }
    await addByHand("/nodes/pve1/firewall/rules", 8006);
    expect(await warning(on())).not.toContain("API");
  });

  test("and so does dropping the last rule that admits it", async () => {
    const stack = new Stack(sim());
    await stack.up(withRules(allow(8006), allow(22)));
    expect(said(await stack.preview(withRules(allow(22))))).toContain("The firewall is on, and no rule admits the API");
    expect(said(await stack.preview(withRules(allow(8006))))).not.toContain("API");
    expect(await listed(`${CLUSTER}/rules`)).toBe("8006 22");
  });
});

test("mistakes are refused in the preview, together, each with its path", async () => {
  const cases = {
    unscoped: ["RuleSet", { rules: [] }, /exactly one of vmId, node, vnet and cluster: true/],
    twice: ["Options", { cluster: true, node: "pve1" }, /exactly one of/],
    level: ["Options", { cluster: true, dhcp: true }, /dhcp is no option of a cluster's firewall/],
    timeout: ["Options", { node: "pve1", conntrack: { synReceivedTimeout: "5m" } }, /from 30s to 60s/],
    upper: ["SecurityGroup", { name: "Web" }, /name must be 2 to 18 lower-case/],
    lines: ["SecurityGroup", { comment: "a\nIN ACCEPT" }, /comment must be one line/],
    zero: ["SecurityGroup", { rules: [allow(22, { comment: "0" })] }, /rules\[0\].comment must say more/],
    grave: ["Alias", { cluster: true, cidr: "192.0.2.1", comment: "voilà" }, /must not end in "à"/],
    dash: ["SecurityGroup", { rules: [allow("80-90")] }, /destinationPort must write a range with a colon: "80:90"/],
    portless: ["SecurityGroup", { rules: [{ ...dropAll, destinationPort: "22" }] }, /needs a protocol that has ports/],
    macro: ["SecurityGroup", { rules: [{ ...dropAll, macro: "HTPS" }] }, /rules\[0\].macro .* Did you mean "HTTPS"/],
    hostbits: ["SecurityGroup", { rules: [allow(22, { source: "192.0.2.5/24" })] }, /source has host bits/],
    mixed: ["SecurityGroup", { rules: [allow(22, { source: "192.0.2.1", destination: "2001:db8::1" })] }, /mixes IPv4/],
    nested: ["SecurityGroup", { rules: [{ securityGroup: "other" }] }, /cannot be used inside a security group/],
    narrowed: [
      "RuleSet",
      { cluster: true, rules: [{ securityGroup: "web", source: "192.0.2.1" }] },
      /cannot stand beside/,
    ],
    nic: ["RuleSet", { vmId: 100, rules: [allow(22, { interface: "eth0" })] }, /slot of a NIC/],
    everything: ["IpSet", { cluster: true, entries: [{ cidr: "0.0.0.0/0" }] }, /prefix length 0/],
    doubled: [
      "IpSet",
      { cluster: true, entries: [{ cidr: "192.0.2.1" }, { cidr: "192.0.2.1/32" }] },
      /same as entries\[0\]/,
    ],
  } as const;
  const program = Object.fromEntries(
    Object.entries(cases).map(([name, [type, inputs]]) => [name, declare(`firewall:${type}`, inputs)]),
  );
  const { message } = await new Stack(sim()).preview(program).catch((error) => error);
  for (const [name, [, , expected]] of Object.entries(cases)) {
    expect(message.split("\n").find((line) => line.startsWith(`${name}:`)) ?? `${name} passed`).toMatch(expected);
  }
});

test("odd comments round-trip", async () => {
  const comments = [
    "a, b; c=d",
    "# hash # tags",
    "  padded  ",
    "voilà. ☃ 日本語",
    "100% & <b>+",
    "00",
    "|IN ACCEPT -p tcp",
  ];
  await new Stack(sim()).up({
    odd: declare("firewall:SecurityGroup", { rules: comments.map((comment) => allow(22, { comment })) }),
  });
  expect((await sim().api.get(`${CLUSTER}/groups/odd`)).map(({ comment }) => comment)).toEqual(
    comments.map((text) => text.trim()),
  );
});
