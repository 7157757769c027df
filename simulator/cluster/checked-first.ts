import type { Call, Method, Route } from "../core";

/** Adds a check that PVE makes before it takes the lock, and whose error therefore has no prefix. */
export const checkedFirst = (routes: Route[], method: Method, check: (call: Call) => void): Route[] =>
  routes.map((original) => {
    if (original.method !== method) return original;
    const handle = (call: Call): unknown => {
      check(call);
      return original.handle(call);
    };
    return { ...original, handle };
  });
