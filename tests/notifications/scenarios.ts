import { notificationEntities } from "../../simulator/notifications";
import type { Scenario } from "../support/scenario";
import { declare, ref } from "../support/stack";

const stored = ({ cluster }, name) => notificationEntities(cluster).get(name)?.options;
const pair = (name, value) => `name=${name},value=${Buffer.from(value).toString("base64")}`;

const relay = { server: "mail.example.com", fromAddress: "pve@example.com" };
const chat = { url: "https://chat.example.com/{{ secrets.key }}" };

export const scenarios: Scenario[] = ([9, 8] as const).map((pve) => ({
  name: `notification targets and a matcher on PVE ${pve}`,
  simulator: { pve },
  stages: [
    {
      program: {
        admins: declare("notifications:Sendmail", {
          mailToUsers: ["root@pam"],
          author: "PVE; café",
          fromAddress: "pve@example.com",
        }),
        relay: declare("notifications:Smtp", {
          ...relay,
          mailTo: ["b@example.com", "a@example.com"],
          mode: "starttls",
          port: 2525,
          username: "pve",
          password: "smtp-hunter2",
        }),
        phone: declare("notifications:Gotify", {
          server: "https://gotify.example.com",
          token: "gotify-hunter2",
          enabled: false,
        }),
        chat: declare("notifications:Webhook", {
          ...chat,
          method: "put",
          headers: { "Content-Type": "text/plain; charset=utf-8", Accept: "a, b" },
          body: "{{ title }}\nü\n",
          secrets: { key: "hook-hunter2", other: "x,y=hunter2" },
        }),
        failures: declare("notifications:Matcher", {
          targets: [ref("relay", "name"), ref("chat", "name")],
          matchSeverity: ["warning", "error"],
          matchFields: ["exact:type=vzdump,replication"],
          matchCalendar: ["mon..fri 8:00-17:00"],
          mode: "any",
          invertMatch: true,
        }),
      },
      check(simulator, stack) {
        expect(stored(simulator, "relay")).toMatchObject({ password: "smtp-hunter2", port: 2525, mode: "starttls" });
        expect(stored(simulator, "phone")).toMatchObject({ token: "gotify-hunter2", disable: 1 });
        expect(stored(simulator, "chat")).toEqual({
          ...chat,
          method: "put",
          body: Buffer.from("{{ title }}\nü\n").toString("base64"),
          header: [pair("Content-Type", "text/plain; charset=utf-8"), pair("Accept", "a, b")],
          secret: [pair("key", "hook-hunter2"), pair("other", "x,y=hunter2")],
        });
        expect(stored(simulator, "failures")["match-severity"]).toEqual(["warning,error"]);
        expect(stack.plainState()).not.toContain("hunter2");
      },
    },
    {
      program: {
        admins: declare("notifications:Sendmail", { mailTo: ["ops@example.com"] }),
        relay: declare("notifications:Smtp", { ...relay, mailTo: ["a@example.com"] }),
        phone: declare("notifications:Gotify", { server: "https://gotify.example.com", token: "rotated" }),
        chat: declare("notifications:Webhook", { ...chat, secrets: { key: "rotated" } }),
        failures: declare("notifications:Matcher", { targets: [ref("phone", "name")], matchSeverity: ["error"] }),
      },
      check(simulator) {
        expect(stored(simulator, "admins")).toEqual({ mailto: ["ops@example.com"] });
        expect(stored(simulator, "relay")).toMatchObject({ mailto: ["a@example.com"], mode: "tls" });
        expect(stored(simulator, "relay").password).toBeUndefined();
        expect(stored(simulator, "phone")).toEqual({ server: "https://gotify.example.com", token: "rotated" });
        expect(stored(simulator, "chat")).toEqual({ ...chat, method: "post", secret: [pair("key", "rotated")] });
        expect(stored(simulator, "failures")).toEqual({ target: ["phone"], "match-severity": ["error"] });
      },
    },
  ],
  async drift({ api }) {
    await api.put("/cluster/notifications/endpoints/webhook/chat", { delete: "secret" });
    await api.put("/cluster/notifications/matchers/failures", { target: "admins" });
    return { chat: ["secrets.key"], failures: ["targets"] };
  },
  afterDestroy: ({ cluster }) =>
    expect([...notificationEntities(cluster).keys()]).toEqual(["mail-to-root", "default-matcher"]),
}));
