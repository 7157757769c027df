const BEYOND_LATIN_1 = /[^\0-\xff]/u;

const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

/**
 * Leaves the sections of one file as PVE reads them back. A single character above U+00FF makes it write the whole
 * file as UTF-8, and it reads each byte as a character. The `escaped` keys are stored in ASCII, and so are safe.
 */
export function rereadRawFile(sections: Iterable<Record<string, unknown>>, escaped: readonly string[] = []): void {
  const texts = [...sections].flatMap((section) =>
    Object.entries(section)
      .filter(([key, value]) => !escaped.includes(key) && [value].flat().every((item) => typeof item === "string"))
      .map(([key, value]) => ({ section, key, value: value as string | string[] })),
  );
  if (!texts.some(({ value }) => BEYOND_LATIN_1.test(String(value)))) return;
  for (const { section, key, value } of texts)
    section[key] = Array.isArray(value) ? value.map(asBytes) : asBytes(value);
}
