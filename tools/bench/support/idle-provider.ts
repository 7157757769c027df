// A provider that does nothing. What a command takes with it is the engine's own time.
import { serve } from "../../../provider/plugin/server";
import { version } from "../../../provider/version";

serve(version, process.argv.slice(2), () => ({
  schema: () => "{}",
  checkConfig: (inputs) => ({ inputs, failures: [] }),
  diffConfig: () => ({ changed: false, details: {} }),
  configure: () => undefined,
  invoke: () => Promise.resolve({ failures: [] }),
  check: ({ news }) => Promise.resolve({ inputs: news, failures: [] }),
  diff: () => Promise.resolve({ changed: false, details: {} }),
  create: ({ urn, news }) => Promise.resolve({ id: urn.split("::").at(-1) ?? "", state: news }),
  read: ({ id, state, oldInputs }) => Promise.resolve({ id, state, inputs: oldInputs }),
  update: ({ id, news }) => Promise.resolve({ id, state: news }),
  delete: () => Promise.resolve(),
  cancel: () => undefined,
}));
