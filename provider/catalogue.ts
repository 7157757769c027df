import { allFunctions } from "./functions";
import type { Catalogue } from "./lifecycle";
import { resources } from "./resources";
import { packageSchema } from "./schema";

/** Everything that the provider offers. */
export const catalogue: Catalogue = {
  resources,
  get functions() {
    return allFunctions();
  },
  schema: () => packageSchema(),
};
