import { UserError } from "../command";
import { onStack } from "../stack-command";

export interface Managed {
  type: string;
  id?: string;
  name: string;
}

/** What the stack holds already. Pulumi would import an object a second time, and two resources would then share it. */
export async function stackResources(env: NodeJS.ProcessEnv, stack: string | undefined): Promise<Managed[]> {
  const stdout = await onStack(["stack", "export"], { stack, env }).catch(({ message }: Error) => {
    throw new UserError(`Cannot read the stack's state. ${message}`);
  });
  const { deployment } = JSON.parse(stdout) as {
    deployment?: { resources?: { type: string; id?: string; urn: string }[] };
  };
  return (deployment?.resources ?? []).map(({ type, id, urn }) => ({ type, id, name: urn.split("::").at(-1) ?? "" }));
}
