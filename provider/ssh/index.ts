// Logs in to nodes, for what PVE's API cannot do. A command line here is fixed text: paths, scripts and values
// travel over SFTP or standard input. It may use provider/pve, and knows nothing of Pulumi.
export { nodeAddress, type SshAddress } from "./address";
export { type Execution, SshLostError } from "./exec";
export type { NodeFiles } from "./files";
export { NodeSession, withNodeFiles } from "./session";
export { hasSshLogin, requireSsh, sshSettingsFromEnvironment, type SshSettings } from "./settings";
