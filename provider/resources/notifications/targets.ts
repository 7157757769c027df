import { exactLine, field, int, oneOf, text } from "../../fields";
import { resource } from "../../lifecycle";
import { httpUrl, mailbox } from "../cluster/values";
import { commonFields, entityApi, mailFields, requireRecipient } from "./common";

export const sendmail = resource("notifications:Sendmail", {
  description: "Sends notifications through each node's own mail server. A `Matcher` routes them here.",
  example: `new proxmox.notifications.Sendmail("admins", { mailTo: ["ops@example.com"] });`,
  importId: "admins",
  fields: {
    ...mailFields,
    fromAddress: field("from-address", mailbox, "The sender's address, instead of the datacenter's `emailFrom`."),
  },
  validate: requireRecipient,
  api: (pve) => entityApi(pve, "endpoints/sendmail"),
});

export const smtp = resource("notifications:Smtp", {
  description: "Sends notifications through a mail relay. A `Matcher` routes them here.",
  example: `new proxmox.notifications.Smtp("relay", {
  server: "mail.example.com",
  username: "pve",
  password: new pulumi.Config().requireSecret("smtpPassword"),
  fromAddress: "pve@example.com",
  mailTo: ["ops@example.com"],
});`,
  importId: "relay",
  fields: {
    ...mailFields,
    fromAddress: field("from-address", mailbox, "The sender's address.", { required: true }),
    server: field("server", text, "The relay's host name or address.", { required: true }),
    port: field("port", int(1, 65_535), "Its port, if not the usual one of the mode."),
    mode: field("mode", oneOf("insecure", "starttls", "tls"), "How the connection is encrypted.", {
      absent: "tls",
      unsetWith: "tls",
    }),
    username: field("username", text, "The login."),
    password: field("password", exactLine, "Its password.", { writeOnly: "hidden" }),
  },
  validate: requireRecipient,
  api: (pve) => entityApi(pve, "endpoints/smtp"),
});

export const gotify = resource("notifications:Gotify", {
  description: "Pushes notifications to a Gotify server. A `Matcher` routes them here.",
  example: `new proxmox.notifications.Gotify("phone", {
  server: "https://gotify.example.com",
  token: new pulumi.Config().requireSecret("gotifyToken"),
});`,
  importId: "phone",
  fields: {
    ...commonFields,
    server: field("server", httpUrl, "The server's URL.", { required: true }),
    token: field("token", exactLine, "An application's token.", { needed: true, writeOnly: "hidden" }),
  },
  api: (pve) => entityApi(pve, "endpoints/gotify"),
});
