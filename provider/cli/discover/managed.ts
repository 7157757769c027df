import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { UserError } from "../command";

export interface Managed {
  type: string;
  id?: string;
  name: string;
}

/** What the stack holds already. Pulumi would import an object a second time, and two resources would then share it. */
export async function stackResources(env: NodeJS.ProcessEnv, stack: string | undefined): Promise<Managed[]> {
  const args = ["stack", "export", "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  const { stdout } = await promisify(execFile)("pulumi", args, { env, maxBuffer: Infinity }).catch(
    ({ stderr = "" }: { stderr?: string }) => {
      throw new UserError(`Cannot read the stack's state. ${stderr.replace(/^error: /, "").trim()}`);
    },
  );
  const { deployment } = JSON.parse(stdout) as {
    deployment?: { resources?: { type: string; id?: string; urn: string }[] };
  };
  return (deployment?.resources ?? []).map(({ type, id, urn }) => ({ type, id, name: urn.split("::").at(-1) ?? "" }));
}
