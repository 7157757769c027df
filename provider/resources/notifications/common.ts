import { field, identifier, list, matching, text } from "../../fields";
import type { Inspection, Parameters } from "../../lifecycle";
import type { Pve } from "../../pve";
import { collectionApi } from "../cluster/collection";
import { comment, enabled, mailbox } from "../cluster/values";

export const entityName = matching(
  /^[a-z][\w-]{1,31}$/i,
  "a name of 2 to 32 letters, digits, _ and -, starting with a letter",
);

export const commonFields = {
  name: identifier("name", "Its name, which no other target or matcher may have.", entityName),
  comment,
  enabled,
};

const unordered = { repeated: true, unordered: true };

export const mailFields = {
  ...commonFields,
  mailTo: field("mailto", list(mailbox, unordered), "The addresses to write to."),
  mailToUsers: field(
    "mailto-user",
    list(matching(/^\S+@\S+$/, 'a user such as "root@pam"'), unordered),
    "PVE users to write to, at their own addresses.",
  ),
  author: field("author", text, "The sender's name."),
};

export function requireRecipient({
  inputs,
  isUnknown,
  refuse,
}: Omit<Inspection<never>, "inputs"> & { inputs: { mailTo?: string[]; mailToUsers?: string[] } }): void {
  if (inputs.mailTo?.length || inputs.mailToUsers?.length || isUnknown("mailTo") || isUnknown("mailToUsers")) return;
  refuse([], "Mail needs a recipient: set mailTo or mailToUsers.");
}

export function entityApi(pve: Pve, kind: string) {
  const path = `/cluster/notifications/${kind}`;
  const entities = collectionApi(pve, path, "name");
  return {
    ...entities,
    // Here `delete` is an array.
    update: (key: { name: string }, { set, unset }: Parameters) =>
      entities.update(key, { params: { ...set, delete: unset.length > 0 ? unset : undefined } }),
    list: async () =>
      (await pve.get<{ name: string; origin?: string }[]>(path)).map(({ name, origin }) => ({
        name,
        builtIn: origin === "builtin",
      })),
  };
}
