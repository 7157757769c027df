/** Shorter texts occur by chance. */
const SHORTEST = 6;

/** The secrets that a text holds: whole or a line of them, as they are, in base64 or percent-encoded. */
export function leaks(text: string, secrets: string[]) {
  const spellings = (part: string) => [part, Buffer.from(part).toString("base64"), encodeURIComponent(part)];
  const parts = (secret: string) => [secret, ...secret.split("\n").filter((line) => !line.startsWith("-----"))];
  return secrets.filter((secret) =>
    parts(secret)
      .filter((part) => part.length >= SHORTEST)
      .flatMap(spellings)
      .some((spelling) => text.includes(spelling)),
  );
}
