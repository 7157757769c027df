// The module `guest`: commands and files inside VMs and containers. `shell/` reaches a guest, and serves the guests'
// own `provision` and hooks too. It may use the guest engine's index, and storage/transfer for assets.
import type { ResourceKind } from "../../lifecycle";
import { command } from "./command";
import { file } from "./file";

export { getFile } from "./get-file";

export const resources: readonly ResourceKind[] = [command, file];
