export { nodeAddress, type SshAddress } from "./address";
export { withNodeFiles } from "./connection";
export type { NodeFiles } from "./files";
export { hasSshLogin, requireSsh, sshSettingsFromEnvironment, type SshSettings } from "./settings";
