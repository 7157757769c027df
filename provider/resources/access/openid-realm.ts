import { exactLine, field, flag, list, matching, text, storedAsBytes, latin1Only } from "../../fields";
import { resource } from "../../lifecycle";
import { realmApi, realmFields, shortText } from "./realm";

const word = matching(/^[^\s<>#"]+$/, 'one word without < > # or "');
const webAddress = matching(/^https?:\/\/\S{1,248}$/i, 'a URL, such as "https://login.example.com"');

export const openIdRealm = resource("access:OpenIdRealm", {
  description: "Lets users log in through an OpenID Connect provider. Deleting it leaves its users in PVE.",
  example: `new proxmox.access.OpenIdRealm("sso", {
  issuerUrl: "https://login.example.com/realms/lab",
  clientId: "proxmox",
  usernameClaim: "email",
  autoCreate: true,
});`,
  importId: "sso",
  fields: {
    ...realmFields,
    issuerUrl: field("issuer-url", storedAsBytes(webAddress), "The provider's issuer, exactly as it spells it.", {
      required: true,
    }),
    clientId: field("client-id", storedAsBytes(shortText), "PVE's id at the provider.", { required: true }),
    clientKey: field("client-key", storedAsBytes(exactLine), "PVE's secret at the provider.", { secret: true }),
    usernameClaim: field(
      "username-claim",
      storedAsBytes(text),
      "The claim that names a user: `subject`, `username`, `email` or any other.",
      { effect: "replace" },
    ),
    autoCreate: field("autocreate", flag, "Create a user at its first login.", { absent: false }),
    scopes: field(
      "scopes",
      latin1Only(list(word, { separator: " ", unordered: true })),
      "What PVE asks the provider for.",
      {
        absent: ["email", "profile"],
      },
    ),
    prompt: field(
      "prompt",
      latin1Only(word),
      "What the provider asks of the user: `none`, `login`, `consent` or `select_account`.",
    ),
    acrValues: field(
      "acr-values",
      latin1Only(list(word, { separator: "," })),
      "The kinds of authentication to ask for, the preferred one first.",
    ),
    audiences: field(
      "audiences",
      latin1Only(list(word, { separator: ",", unordered: true })),
      "Audiences to accept beside `clientId`.",
      { since: "9.2" },
    ),
    queryUserInfo: field("query-userinfo", flag, "Ask the provider's userinfo endpoint for claims.", {
      absent: true,
      since: "8.4",
    }),
    groupsClaim: field(
      "groups-claim",
      matching(/^[\w.-]+$/, "a claim of letters, digits and . - _"),
      "The claim that lists a user's groups.",
      {
        since: "8.4",
      },
    ),
    groupsAutoCreate: field("groups-autocreate", flag, "Create the claimed groups that do not exist.", {
      absent: false,
      since: "8.4",
    }),
    groupsOverwrite: field("groups-overwrite", flag, "At each login, leave a user in the claimed groups only.", {
      absent: false,
      since: "8.4",
    }),
  },
  api: (pve) => realmApi(pve, "openid"),
});
