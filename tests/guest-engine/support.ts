/** A client whose reads are answered from a table: by a value, or by a function of the parameters. It logs its writes. */
export function fakePve(routes = {}, more = {}) {
  const values = new Map();
  const log: string[] = [];
  const get = async (path, params = {}) => {
    if (!(path in routes)) throw new Error(`no route for ${path}`);
    pve.reads.push(path);
    return typeof routes[path] === "function" ? routes[path](params) : routes[path];
  };
  const pve = {
    log,
    reads: [] as string[],
    principal: "root@pam",
    clock: { now: () => 1_000_000 },
    get,
    getShared: get,
    getStable: get,
    getIfExists: get,
    status: () => {},
    warn: (message) => log.push(`warning: ${message}`),
    perCluster: (key, create) => (values.has(key) ? values : values.set(key, create())).get(key),
    impatient: () => pve,
    withSignal: () => pve,
    guests: async () => [],
    locate: async (vmid) => (await pve.guests()).find((guest) => guest.vmid === vmid),
    offlineNodes: async () => [],
    waitForIdle: async () => {},
    throttled: (_, work) => work(),
    exclusive: (_, work) => work(),
    ...more,
  };
  return pve as never as import("../../provider/pve").Pve & { log: string[]; reads: string[] };
}
