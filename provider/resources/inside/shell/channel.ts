/** What a guest's shell made of one script. */
export interface Printed {
  stdout: string;
  stderr: string;
}

/** The guest gave no answer, as while it boots. The request may have run all the same. The message says what to do. */
export class NoAnswer extends Error {}

/** A way into one guest. Its calls throw `NoAnswer` where trying again may help. */
export interface Channel {
  /** How many bytes of data one request can carry. */
  partBytes(): Promise<number>;
  send(command: readonly string[], script: string): Promise<Printed>;
  /** Writes a small file, where the channel needs no script for that. */
  put?(path: string, content: Buffer): Promise<void>;
  /** Reads a file, where the channel needs no script for that. */
  get?(path: string): Promise<Buffer | "absent" | "large">;
  close?(): void;
}
