import { failure } from "../core";
import type { Job } from "../guests/kind";
export const migrate = (_job: Job, _options: object): Promise<void> =>
  Promise.reject(failure("migration is not simulated"));
