import { type ValueType, matching, text } from "../../fields";

/** No step is empty or only dots, and none can be escaped into another. */
const STEPS = /^\/(access|cluster|nodes|pools|storage)(\/[\w@][\w.@!:-]*)*$/;

/** Their writes stop guests or erase data, which only a kind that understands them can announce or refuse. */
const OUT_OF_REACH: readonly (readonly [RegExp, reason: string])[] = [
  [/^\/nodes(\/[^/]+)?$/, "is no collection of objects. Give one below a node"],
  [
    /^\/nodes\/[^/]+\/(qemu|lxc)(\/|$)/,
    "reaches guests. Use VirtualMachine or Container; extraConfig takes newer options",
  ],
  [/^\/nodes\/[^/]+\/(storage|vzdump)(\/|$)/, "reaches volumes. Use storage.Volume, storage.File or storage.Download"],
  [/^\/nodes\/[^/]+\/(disks|ceph)(\/|$)/, "reaches disks and their volumes. Use the module node, or cluster.CephPool"],
  [/^\/nodes\/[^/]+\/tasks(\/|$)/, "reaches the tasks of guests. Use getApi to read them"],
  [/^\/cluster\/(ha\/resources|bulk-action)(\/|$)/, "starts and stops guests. Use ha.Guest, or a guest's started"],
  [/^(\/cluster|\/nodes\/[^/]+)\/replication(\/|$)/, "reaches the replicas of volumes. Use cluster.ReplicationJob"],
];

export const collectionPath: ValueType<string> = {
  ...text,
  problem(path) {
    if (!STEPS.test(path)) {
      const expected = 'a collection as PVE\'s API viewer shows it, such as "/cluster/metrics/server"';
      return `must be ${expected}, without /api2/json, a query or a last slash, not ${JSON.stringify(path)}`;
    }
    const reason = OUT_OF_REACH.find(([pattern]) => pattern.test(path))?.[1];
    return reason && `is ${path}, which ${reason}.`;
  },
};

export const objectName = matching(/^\w[\w.@!:-]*$/, "a name of letters, digits and _ . @ ! : -");

/** PVE only stages what is written here, until someone applies it. */
export const isStaged = (path: string): boolean =>
  /^\/(cluster\/sdn\/(?!ipams|dns|vnets\/[^/]+\/firewall)|nodes\/[^/]+\/network)/.test(path);
