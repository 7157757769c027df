export interface Upid {
  node: string;
  /** "qmclone" */
  type: string;
  /** What the task works on, if anything. For a clone it is the source. */
  id: string;
}

export function parseUpid(text: string): Upid | undefined {
  const [, node, type = "", id = ""] = /^UPID:([^:\s]+)(?::[0-9A-Fa-f]+){3}:([^:\s]+):([^:\s]*):\S+:$/.exec(text) ?? [];
  return node === undefined ? undefined : { node, type, id };
}
