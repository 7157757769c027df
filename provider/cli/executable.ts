// The self-contained executable is the plugin, and also the command for those who have no Node.js.
import { basename } from "node:path";
import { commands } from "./commands";

const [word = ""] = process.argv.slice(2);
const isCommand =
  basename(process.argv0).startsWith("pulumi-proxmox") ||
  [...Object.keys(commands), "help", "--help", "version", "--version"].includes(word);

void (isCommand ? import("./main") : import("../plugin-main"));
