import { Readable } from "node:stream";
import type { Client } from "ssh2";
import type { Content } from "./files";

export interface Execution {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
}

/** The connection broke, so a command may or may not have run. */
export class SshLostError extends Error {
  constructor(node: string, options?: ErrorOptions) {
    super(`The SSH connection to ${node} was lost. Run it again.`, options);
  }
}

/** What a guest prints passes through here, and must not fill this machine's memory. */
const MOST_OUTPUT_BYTES = 32 * 1024 ** 2;

export function execute(client: Client, node: string, line: string, input: Content): Promise<Execution> {
  return new Promise((resolve, reject) => {
    const lose = (cause?: unknown): void => reject(new SshLostError(node, { cause }));
    try {
      client.exec(line, (error, channel) => {
        if (error) return lose(error);
        const output: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
        let bytes = 0;
        const fail = (cause: Error): void => {
          reject(cause);
          channel.destroy();
        };
        const keepIn = (chunks: Buffer[]) => (chunk: Buffer) => {
          if ((bytes += chunk.length) <= MOST_OUTPUT_BYTES) chunks.push(chunk);
          else fail(new Error(`${node} sent more than 32M in answer to one command.`));
        };
        channel.on("data", keepIn(output.stdout)).on("error", lose);
        channel.stderr.on("data", keepIn(output.stderr));
        channel.on("close", (exitCode: unknown) => {
          if (typeof exitCode !== "number") return lose();
          resolve({ exitCode, stdout: Buffer.concat(output.stdout), stderr: String(Buffer.concat(output.stderr)) });
        });
        Readable.from(input, { objectMode: false }).on("error", fail).pipe(channel);
      });
    } catch (error) {
      lose(error);
    }
  });
}
