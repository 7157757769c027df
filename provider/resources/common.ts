import { matching } from "../fields";

/** Types of the names by which one resource refers to another. */
export const nodeName = matching(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i, 'a node\'s name, such as "pve1"');
export const storageId = matching(/^[a-z][a-z0-9._-]*[a-z0-9]$/i, 'a storage\'s name, such as "local-lvm"');
export const volumeId = matching(
  /^[a-z][a-z0-9._-]*[a-z0-9]:.+$/i,
  'a volume id: a storage, a colon and a path, such as "local:vztmpl/debian.tar.zst" or "local:snippets/user.yaml"',
);
export const configId = matching(
  /^[a-z][a-z0-9_-]+$/i,
  "a name of two or more letters, digits, _ and -, starting with a letter",
);
export const poolId = matching(
  /^[\w.-]+(\/[\w.-]+){0,2}$/,
  "a pool's name of letters, digits and . - _, nested at most three deep with /",
);
export { vmId } from "../settings";
