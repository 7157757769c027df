import { PassThrough } from "node:stream";
import { reading } from "../../provider/cli/discover/session";
import { survey } from "../../provider/cli/discover/survey";
import { copyCluster } from "../../provider/cli/snapshot/read";
import { Terminal } from "../../provider/cli/terminal";
import { resources } from "../../provider/resources";
import type { Simulator } from "../../simulator";

const silent = () => new Terminal(new PassThrough(), new PassThrough().resume(), new PassThrough().resume(), {});

export const loginOf = ({ endpoint, apiToken, fingerprint }: Simulator, login: object = { apiToken }) => ({
  endpoints: [endpoint],
  fingerprints: [fingerprint],
  ...login,
});

export const copyOf = (settings) => copyCluster(settings, silent());

/** What `discover --all` finds, with the inputs that an import would write for each. */
export async function importable(settings) {
  const { found, problems } = await reading(settings, silent(), (context) =>
    survey(context, {
      kinds: resources,
      filters: { node: [], pool: [], tag: [], name: [] },
      builtIn: true,
      isManaged: () => false,
      progress: () => undefined,
    }),
  );
  return { problems, ...Object.fromEntries(found.map(({ token, id, inputs }) => [`${token} ${id}`, inputs])) };
}
