import { exactText, field, flag, identifier, list, output, setting, text } from "../../fields";
import { resource } from "../../lifecycle";
import { configId } from "../common";
import { itemPath } from "./collection";
import { httpUrl, mailbox } from "./values";

interface AccountReply {
  account?: { contact?: string[] };
  directory?: string;
  location?: string;
}

const ACCOUNTS = "/cluster/acme/account";
const LETS_ENCRYPT = "https://acme-v02.api.letsencrypt.org/directory";

export const acmeAccount = resource("cluster:AcmeAccount", {
  description:
    "An account with an ACME authority, such as Let's Encrypt. It needs a password login as root@pam. " +
    "Deleting it deactivates the account for good.",
  example: `new proxmox.cluster.AcmeAccount("default", { contacts: ["ops@example.com"], acceptTerms: true });`,
  importId: "default",
  fields: {
    name: identifier("name", "The account's name in PVE.", configId),
    contacts: field(
      "contact",
      list(mailbox, { separator: ",", unordered: true }),
      "The addresses that the authority may write to.",
      {
        needed: true,
        rootOnly: true,
      },
    ),
    directory: field("directory", httpUrl, "The authority's directory.", { absent: LETS_ENCRYPT, effect: "replace" }),
    acceptTerms: setting(flag, "Agree to the authority's current terms of service, as most require.", { source: true }),
    termsUrl: setting(httpUrl, "Agree to the terms at this URL instead (`tos_url`).", { source: true }),
    eabKeyId: setting(text, "The key's id, for an authority that binds accounts to its own (`eab-kid`).", {
      source: true,
    }),
    eabHmacKey: setting(exactText, "That key (`eab-hmac-key`).", { source: true, secret: true }),
    url: output("location", text, "The account's URL at the authority."),
  },
  validate({ isStated, refuse }) {
    if (isStated("eabKeyId") !== isStated("eabHmacKey"))
      refuse([], "eabKeyId and eabHmacKey go together: set both or neither.");
  },
  api(pve) {
    const requireRoot = (): void => {
      if (pve.principal === "root@pam") return;
      throw new Error(
        `PVE shows and changes ACME accounts only for root@pam with a password, and ${pve.principal} is not enough. ` +
          "Use a provider with that login.",
      );
    };
    return {
      async read({ name }) {
        requireRoot();
        const reply = await pve.getIfExists<AccountReply>(itemPath(ACCOUNTS, name));
        // Some authorities do not return the contacts. Then the memo, which holds what was written, shows through.
        const contact =
          reply?.account?.contact?.map((address) => address.replace(/^mailto:/, "")).join(",") || undefined;
        return reply && { contact, directory: reply.directory, location: reply.location };
      },
      async create({ name }, { set, after, inputs, memo }) {
        const { directory, acceptTerms, termsUrl, eabKeyId, eabHmacKey } = inputs;
        const terms = termsUrl ?? (await pve.get<string | null>("/cluster/acme/tos", { directory }));
        if (terms && !acceptTerms && !termsUrl)
          throw new Error(`The authority has terms of service. Read ${terms}, then set acceptTerms: true.`);
        const params = { ...set, name, tos_url: terms ?? undefined, "eab-kid": eabKeyId, "eab-hmac-key": eabHmacKey };
        await pve.task("POST", ACCOUNTS, params, { label: "registering the account" });
        memo.contact = after.contact ?? "";
      },
      async update({ name }, { set, after, memo }) {
        await pve.task("PUT", itemPath(ACCOUNTS, name), set, { label: "updating the account", repeatable: true });
        memo.contact = after.contact ?? "";
      },
      async delete({ name }) {
        requireRoot();
        await pve.task("DELETE", itemPath(ACCOUNTS, name), {}, { label: "deactivating the account" });
      },
      async list() {
        const accounts = await pve.get<{ name: string }[]>(ACCOUNTS);
        if (accounts.length > 0) requireRoot();
        return accounts.map(({ name }) => ({ name }));
      },
    };
  },
});
