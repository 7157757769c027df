import { requireFirewall } from "../../provider/resources/guest/steps";
import { STOPPED, does, taken } from "./situation";

const SWITCH_ON = "PUT firewall/options enable=true";
const isNew = { state: { temporaryName: "pulumi-1" } };

function given({ cluster = 1, own = 0, inputs = {}, ...more } = {}) {
  const sleeps = [];
  const routes = {
    "/cluster/firewall/options": cluster ? { enable: 1 } : {},
    "/nodes/pve1/qemu/100/firewall/options": own ? { enable: 1 } : {},
  };
  const client = { clock: { sleep: async (ms) => sleeps.push(ms) } };
  return {
    live: STOPPED,
    inputs: { requireFirewall: true, started: true, ...inputs },
    routes,
    client,
    sleeps,
    ...more,
  };
}

does(requireFirewall, [
  ["nothing unless it is declared", given({ ...isNew, cluster: 0, inputs: { requireFirewall: false } }), []],
  ["nothing to a guest that runs", given({ cluster: 0, live: {} }), []],
  ["switches on a new guest's firewall", given(isNew), [SWITCH_ON]],
  ["does so for one that stays off", given({ ...isNew, cluster: 0, inputs: { started: false } }), [SWITCH_ON]],
  ["leaves an existing guest's firewall alone", given({ own: 1 }), []],
]);

test.each([
  [
    "a new guest",
    given({ ...isNew, cluster: 0 }),
    /^VM 100 was not started.*the cluster's firewall is off.*Options.*dependsOn/,
  ],
  [
    "a bake",
    given({ ...isNew, cluster: 0, inputs: { started: false, template: true, provision: [{ run: "a" }] } }),
    /cluster's/,
  ],
  ["an existing guest", given(), /its own firewall is off.*Options, with started: false/],
])("%s is kept from its start while a firewall is off", (_, situation, message) =>
  expect(taken(requireFirewall, situation)).rejects.toThrow(message),
);

test.each([
  ["a new guest waits", given(isNew), [12_000]],
  ["an existing guest does not wait", given({ own: 1 }), []],
])("%s for PVE to load its rules", async (_, situation, sleeps) => {
  await taken(requireFirewall, situation);
  expect(situation.sleeps).toEqual(sleeps);
});
