import { exactText, field, MASK, oneOf, propertyString, text } from "../../fields";
import { resource, type Write } from "../../lifecycle";
import { withChanges } from "../cluster/edits";
import { base64Text, Entries, fromBase64, headerNames, toBase64 } from "../cluster/values";
import { commonFields, entityApi } from "./common";

const headers = new Entries("header");
const secrets = new Entries("secret");
/** PVE returns only the names of secrets, so the memo holds what was written. */
const written = new Entries("written");

const parsePairs = (pairs: string[] = []): [string, string][] =>
  pairs.map((pair) => propertyString().parse(pair)).map(({ name = "", value = "" }) => [name, fromBase64(value)]);

type WebhookWrite = Omit<Write<never>, "inputs" | "oldInputs">;

function withMaps(write: WebhookWrite) {
  const print = ([name, value]: [string, string]): string => `name=${name},value=${toBase64(value)}`;
  const isChanged = ([name, value]: [string, string]): boolean =>
    !secrets.gather(write.before).some((old) => old[0] === name && old[1] === value);
  // A secret that is sent without a value keeps the one that it has.
  const secret = secrets.changed(write)?.map((entry) => (isChanged(entry) ? print(entry) : `name=${entry[0]}`));
  return withChanges(write, { header: headers.changed(write)?.map(print), secret });
}

function remember({ memo, after }: WebhookWrite): void {
  for (const key of Object.keys(memo)) delete memo[key];
  Object.assign(memo, written.spread(secrets.gather(after).filter(([, value]) => value !== MASK)));
}

export const webhook = resource("notifications:Webhook", {
  description:
    "Sends notifications as HTTP requests. A `Matcher` routes them here. The URL, the headers and the body are " +
    "templates, which may hold `{{ title }}`, `{{ message }}`, `{{ severity }}` and `{{ secrets.NAME }}`.",
  example: `new proxmox.notifications.Webhook("chat", {
  url: "https://chat.example.com/hooks/{{ secrets.key }}",
  headers: { "Content-Type": "application/json" },
  body: '{ "text": "{{ escape title }}" }',
  secrets: { key: new pulumi.Config().requireSecret("chatKey") },
});`,
  importId: "chat",
  startingValues: { method: "post" },
  since: "8.3",
  fields: {
    ...commonFields,
    url: field("url", text, "Where the request goes.", { required: true }),
    method: field("method", oneOf("post", "put", "get"), "The request's method.", {
      absent: "post",
      unsetWith: "post",
    }),
    headers: headers.field(
      "Header",
      headerNames,
      field("header", text, "HTTP headers, by name.", { secretKeys: /auth|token|key|secret|cookie|passw|signature/i }),
    ),
    body: field("body", base64Text, "The request's body."),
    secrets: secrets.field(
      "Secret",
      { pattern: /^[\w.-]+$/, summary: "a name of letters, digits and _ . -" },
      field("secret", exactText, "Values that only the templates can read, by name.", {
        secret: true,
        // The baseline of a secret is only its mask, which must never be written.
        satisfiedBy: (live, wanted) => wanted === live || wanted === MASK,
      }),
    ),
  },
  api(pve) {
    const webhooks = entityApi(pve, "endpoints/webhook");
    return {
      ...webhooks,
      async read(key, { memo }) {
        const reply: { header?: string[]; secret?: string[] } | undefined = await webhooks.read(key);
        if (!reply) return undefined;
        const { header, secret, ...rest } = reply;
        const known = new Map(written.gather(memo));
        const values = parsePairs(secret).map(([name]): [string, string] => [name, known.get(name) ?? MASK]);
        return { ...rest, ...headers.spread(parsePairs(header)), ...secrets.spread(values) };
      },
      create: (key, write) => webhooks.create(key, withMaps(write)).then(() => remember(write)),
      update: (key, write) => webhooks.update(key, withMaps(write)).then(() => remember(write)),
    };
  },
});
