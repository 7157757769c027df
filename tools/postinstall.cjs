// Hands the plugin to Pulumi when a project installs the package. A project that `init` set up runs without this, so
// a failure does not fail the install. In a checkout there is nothing to do.
const { spawnSync } = require("node:child_process");
const { join } = require("node:path");

if (__dirname.includes("node_modules")) {
  spawnSync(process.execPath, [join(__dirname, "../bin/pulumi-proxmox"), "install-plugin"], { stdio: "inherit" });
}
