/** Unlike `decodeURIComponent`, it never throws on what people wrote by hand. */
export const percentDecoded = (raw: string): string =>
  raw.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
