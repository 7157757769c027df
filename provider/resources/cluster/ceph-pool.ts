import {
  decimal,
  field,
  group,
  identifier,
  int,
  matching,
  oneOf,
  output,
  propertyString,
  setting,
  size,
  text,
  toConfig,
} from "../../fields";
import { resource } from "../../lifecycle";
import { type Params, type Pve, url } from "../../pve";
import { autoscalerHints, findCeph, NOT_SET_UP, type PoolRow, poolsNamed, refuseIfInUse, requireCeph } from "./ceph";

const replicas = int(1, 7);
const atCreate = { source: true };
const withDefault = <T extends string | number>(value: T) => ({ absent: value, unsetWith: String(value) });

function change(pve: Pve, node: string, { pool_name }: PoolRow, params: Params): Promise<unknown> | undefined {
  if (Object.values(params).every((value) => value === undefined)) return undefined;
  return pve.task("PUT", url`/nodes/${node}/ceph/pool/${pool_name}`, params, {
    label: `changing ${pool_name}`,
    repeatable: true,
  });
}

export const cephPool = resource("cluster:CephPool", {
  description:
    "A pool of the cluster's own Ceph. Guests use it through a `storage.Rbd`. It is never deleted while it holds data.",
  example: `const pool = new proxmox.cluster.CephPool("guests", { size: 3, minSize: 2, autoscale: "on" });
new proxmox.storage.Rbd("guests", { pool: pool.pool, content: ["images", "rootdir"] });`,
  importId: "guests",
  fields: {
    name: identifier("name", "The pool's name.", matching(/^[^:/\s]+$/, "a name without spaces, colons and slashes")),
    size: field("size", replicas, "How many copies of each object are kept.", withDefault(3)),
    minSize: field("min_size", replicas, "With fewer copies than this, I/O stops.", withDefault(2)),
    crushRule: field("crush_rule", text, "The CRUSH rule that places the copies.", {
      keep: true,
      imported: (raw) => raw !== "replicated_rule",
    }),
    application: field("application", oneOf("rbd", "cephfs", "rgw"), "What the pool is for. It cannot be changed.", {
      absent: "rbd",
      keep: true,
    }),
    autoscale: field(
      "pg_autoscale_mode",
      oneOf("on", "off", "warn"),
      "Whether Ceph adjusts the number of placement groups.",
      withDefault("warn" as const),
    ),
    placementGroups: field(
      "pg_num",
      int(1, 32_768),
      "The number of placement groups. Ceph approaches a new one gradually.",
      {
        keep: true,
        imported: (raw, pool) => raw !== "128" && pool.pg_autoscale_mode !== "on",
      },
    ),
    minPlacementGroups: field(
      "pg_num_min",
      int(0, 32_768),
      "The fewest that the autoscaler may choose.",
      withDefault(0),
    ),
    targetSize: field("target_size", size, "How much it is expected to hold, for the autoscaler.", {
      absent: "0M",
      unsetWith: "0",
    }),
    targetSizeRatio: field(
      "target_size_ratio",
      decimal(0),
      "Its expected share beside other pools, for the autoscaler.",
      withDefault(0),
    ),
    erasureCoding: group(
      "Stores data in chunks instead of copies (`erasure-coding`). `size`, `minSize` and `crushRule` then apply to its metadata.",
      {
        k: setting(int(2), "The number of data chunks.", atCreate),
        m: setting(int(1), "The number of coding chunks: how many may be lost.", atCreate),
        failureDomain: setting(
          matching(/^[\w.-]+$/, "a type of CRUSH bucket"),
          "What no two chunks share; `host` unless given.",
          atCreate,
        ),
        deviceClass: setting(
          matching(/^[\w.-]+$/, "a class of devices"),
          "Use only these devices, such as `ssd`.",
          atCreate,
        ),
        profile: setting(
          matching(/^[\w.-]+$/, "a profile's name"),
          "An existing profile to use instead of a new one.",
          atCreate,
        ),
      },
    ),
    pool: output("pool", text, "The `pool` of a `storage.Rbd` on it.", { always: true }),
    dataPool: output("data-pool", text, "The `dataPool` of such a storage, with erasure coding."),
  },
  validate({ inputs, isStated, refuse }) {
    for (const path of isStated("erasureCoding") ? ["erasureCoding.k", "erasureCoding.m"] : []) {
      if (!isStated(path)) refuse(path, "is required for erasure coding.");
    }
    if (inputs.autoscale === "on" && isStated("placementGroups")) {
      refuse(
        "placementGroups",
        'would be overruled by autoscale: "on". Use minPlacementGroups or targetSize to guide it.',
      );
    }
  },
  api: (pve) => ({
    async read({ name }) {
      const ceph = await findCeph(pve);
      const { main, data } = ceph ? poolsNamed(ceph, name) : {};
      const bulk = data ?? main;
      if (!ceph || !bulk) return undefined;
      const { pg_num, pg_autoscale_mode, application_metadata = {} } = bulk;
      return {
        ...{ pg_num, pg_autoscale_mode, ...(await autoscalerHints(pve, ceph.node, bulk)) },
        ...{ size: main?.size, min_size: main?.min_size, crush_rule: main?.crush_rule_name },
        ...{ application: Object.keys(application_metadata)[0], pool: main?.pool_name, "data-pool": data?.pool_name },
      };
    },
    async create({ name }, { set, inputs: { erasureCoding } }) {
      const { node, pools } = await requireCeph(pve);
      const { failureDomain, deviceClass, ...chunks } = erasureCoding ?? {};
      const coding = propertyString().print(
        toConfig({ ...chunks, "failure-domain": failureDomain, "device-class": deviceClass }),
      );
      // Ceph would take over a pool that exists, and PVE overwrite its settings.
      const taken = coding && pools.find(({ pool_name }) => [`${name}-data`, `${name}-metadata`].includes(pool_name));
      if (taken)
        throw new Error(
          `The Ceph pool "${taken.pool_name}" already exists, and erasure coding needs that name. Choose another.`,
        );
      const params = { ...set, name, "erasure-coding": coding || undefined, add_storages: false };
      await pve.task("POST", url`/nodes/${node}/ceph/pool`, params, { label: "creating the pool" });
    },
    async update({ name }, { set: { size: copies, min_size, crush_rule, ...scaling }, after }) {
      const ceph = await requireCeph(pve);
      const { main, data = main } = poolsNamed(ceph, name);
      // Ceph resets the minimum whenever the size changes.
      const placement = { size: copies, min_size: copies ? (after.min_size ?? min_size) : min_size, crush_rule };
      if (main) await change(pve, ceph.node, main, { ...placement, ...(data === main && scaling) });
      if (data && data !== main) await change(pve, ceph.node, data, scaling);
    },
    async delete({ name }) {
      const ceph = await requireCeph(pve);
      const { main, data } = poolsNamed(ceph, name);
      const pools = [main, data].filter((pool) => pool !== undefined);
      for (const pool of pools) await refuseIfInUse(pve, ceph.node, pool);
      for (const { pool_name } of pools) {
        await pve.task(
          "DELETE",
          url`/nodes/${ceph.node}/ceph/pool/${pool_name}`,
          {},
          { label: `deleting ${pool_name}` },
        );
      }
    },
    async list() {
      const ceph = await findCeph(pve);
      if (!ceph) return [];
      const names = ceph.pools.map(({ pool_name }) => {
        const base = pool_name.replace(/-(meta)?data$/, "");
        return poolsNamed(ceph, base).data ? base : pool_name;
      });
      return [...new Set(names)].map((name) => ({ name, builtIn: name.startsWith(".") }));
    },
    async review({ creating, plan: { target, changes }, isUnknown, refuse, warn }) {
      if (creating && !(await findCeph(pve))) refuse([], NOT_SET_UP);
      const changed = (key: string): boolean => changes.some((candidate) => candidate.key === key);
      const { size: copies = "3", min_size: fewest = "2" } = target;
      if (Number(fewest) > Number(copies) && !isUnknown("size") && !isUnknown("minSize")) {
        refuse("minSize", `is ${fewest}, which is more than the size of ${copies}. Lower it.`);
      }
      if (changed("min_size") && fewest === "1")
        warn("minSize", "is 1, so Ceph accepts writes that have no second copy.");
      if (!creating && changed("application"))
        refuse("application", "cannot be changed. Make a pool of another name, and move the data.");
    },
  }),
});
