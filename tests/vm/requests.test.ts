import { useStack } from "../support/stack";
import { makeTemplate, vm } from "../support/vms";

const COUNT = 30;
const setUp = useStack({ profile: { scale: 0 } });

/** Running clones in three pools. Every second one has an agent. They go five at a time, so that writes and reads mix. */
const fleet = Object.fromEntries(
  Array.from({ length: COUNT }, (_, n) => [
    `vm${n}`,
    vm(
      {
        clone: { name: "ubuntu", linked: true },
        pool: `pool${n % 3}`,
        tags: ["fleet"],
        agent: { enabled: n % 2 === 0 },
        cpu: { cores: 4 },
        cloudInit: { ipConfig: { net0: { ipv4: `192.0.2.${n + 1}/24` } } },
      },
      { dependsOn: n < 5 ? [] : [`vm${n - 5}`] },
    ),
  ]),
);

const VM = "/nodes/{node}/qemu/{vmid}";
const POLLS = /\/tasks/;

/** How often each route was asked for each VM. What all VMs share rounds to nothing, and polls vary with the clock. */
async function requestsPerVm(work) {
  const { sim } = setUp();
  const from = sim.providerRequests().length;
  await work();
  const routes = sim
    .providerRequests()
    .slice(from)
    .map(({ method, route }) => `${method} ${route}`);
  const countOf = (route) => routes.filter((other) => other === route).length;
  const frequent = [...new Set(routes)].filter((route) => !POLLS.test(route) && countOf(route) > 3);
  return {
    all: routes.length / COUNT,
    ...Object.fromEntries(frequent.map((route) => [route, countOf(route) / COUNT])),
  };
}

test("each command asks PVE for no more than it must", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { ide2: "data:cloudinit" });
  for (const n of [0, 1, 2]) await sim.api.post("/pools", { poolid: `pool${n}` });
  const sharedOnly = { all: expect.any(Number) };

  expect(await requestsPerVm(() => stack.preview(fleet))).toEqual(sharedOnly);
  const up = await requestsPerVm(() => stack.apply(fleet));
  expect(up).toEqual({
    ...sharedOnly,
    [`POST ${VM}/clone`]: 1,
    [`GET ${VM}/pending`]: 2,
    [`PUT ${VM}/config`]: 1,
    [`POST ${VM}/status/start`]: 1,
  });
  expect(await requestsPerVm(() => stack.preview(fleet))).toEqual({ all: 0 });

  const refresh = await requestsPerVm(() => stack.refresh());
  expect(refresh).toEqual({ ...sharedOnly, [`GET ${VM}/pending`]: 1, [`GET ${VM}/agent/network-get-interfaces`]: 0.5 });
  expect(refresh.all).toBeLessThanOrEqual(1.2 + 0.5);

  expect(await requestsPerVm(() => stack.destroy())).toEqual({
    ...sharedOnly,
    [`GET ${VM}/pending`]: 1,
    [`POST ${VM}/status/shutdown`]: 1,
    [`DELETE ${VM}`]: 1,
  });
});
