#!/usr/bin/env node
// Stands in for the plugin of @muhlba91/pulumi-proxmoxve. It finds every resource unchanged, and logs what it is asked.
const { appendFileSync } = require("node:fs");
const { main } = require("@pulumi/pulumi/provider");

const log = (verb, id) => appendFileSync(process.env.OLD_PLUGIN_LOG, `${verb} ${id}\n`);

main(
  {
    version: "8.3.0",
    read: async (id, _urn, props) => (log("read", id), { id, props }),
    delete: async (id) => log("delete", id),
  },
  process.argv.slice(2),
);
