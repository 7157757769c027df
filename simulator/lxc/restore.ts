import { failure } from "../core";
export const restoreInto = (): Promise<void> => Promise.reject(failure("restore is not simulated"));
