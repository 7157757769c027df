import type { Major, Route } from "../core";

export interface Match {
  route: Route;
  pathParams: Record<string, string>;
}

const percentDecode = (text: string): Buffer =>
  Buffer.from(
    text.replace(/%([0-9a-f]{2})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16))),
    "latin1",
  );

export const decodeText = (text: string): string => percentDecode(text).toString();

function matchSegments(pattern: readonly string[], segments: readonly string[]): Record<string, string> | undefined {
  const takesRest = pattern.at(-1)?.endsWith("*}");
  if (takesRest ? segments.length < pattern.length : segments.length !== pattern.length) return undefined;
  const found: Record<string, string> = {};
  for (const [index, part] of pattern.entries()) {
    if (part.endsWith("*}")) found[part.slice(1, -2)] = segments.slice(index).join("/");
    else if (part.startsWith("{")) found[part.slice(1, -1)] = segments[index] ?? "";
    else if (part !== segments[index]) return undefined;
  }
  return found;
}

export class Router {
  private readonly table: { route: Route; pattern: string[] }[];

  constructor(routes: readonly Route[], pve: Major) {
    const literalsFirst = (a: Route, b: Route): number => a.path.split("{").length - b.path.split("{").length;
    this.table = routes
      .filter(({ only = pve }) => only === pve)
      .sort(literalsFirst)
      .map((route) => ({ route, pattern: route.path.split("/").filter(Boolean) }));
  }

  /** `path` is decoded already, so that, as in PVE, an escaped slash separates segments too. */
  find(method: string, path: string): Match | undefined {
    const segments = path.split("/").filter(Boolean);
    for (const { route, pattern } of this.table) {
      const pathParams = route.method === method && matchSegments(pattern, segments);
      if (pathParams) return { route, pathParams };
    }
    return undefined;
  }
}
