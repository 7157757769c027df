// Runs commands and moves files inside a guest: a VM through its agent, a container through SSH and pct.
// Each request is a short script on the guest shell's standard input, and may be sent twice without harm.
// It may use provider/pve and provider/ssh, and knows no resource.
export { forbiddenByAgent } from "./agent-channel";
export { type Command, DEFAULT_TIMEOUT, type Outcome, failureOf, runCommand } from "./commands";
export {
  type FileFacts,
  LARGEST_FILE,
  LARGEST_READ,
  type NewFile,
  inspectFile,
  readFile,
  removeFile,
  writeFile,
} from "./files";
export { type GuestAddress, type Shell, sshForContainers, withShell } from "./shell";
