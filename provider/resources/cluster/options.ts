import {
  caseless,
  cidr,
  decimal,
  field,
  flag,
  group,
  int,
  list,
  matching,
  multilineText,
  oneOf,
  propertyString,
  sizeIn,
  text,
  within,
  asciiOnly,
  storedAsProse,
  storedAsBytes,
  neverZero,
} from "../../fields";
import { resource } from "../../lifecycle";
import { tag } from "../../settings";
import { atLeast } from "../../pve";
import { vmId } from "../common";
import { withChanges } from "./edits";
import { base64Text, mailbox } from "./values";

const parts = propertyString();
const tags = list(tag, { unordered: true });
const percent = decimal(0, 100);
const rebalancing = { since: "9.2" };
const rate = (key: string, what: string) => field(key, sizeIn("K"), `The limit for ${what}, per second.`);

const transport = (key: string) =>
  within(key, propertyString({ defaultKey: "type", fill: { type: "secure" } }), {
    type: field("type", oneOf("secure", "insecure"), "Whether the data goes through SSH.", { absent: "secure" }),
    network: field("network", cidr(), "The network to use."),
  });

export const options = resource("cluster:Options", {
  description:
    "The datacenter's options. Only those that are declared are managed, and deleting the resource puts them back.",
  example: `new proxmox.cluster.Options("datacenter", {
  migration: { network: "192.0.2.0/24" },
  ha: { shutdownPolicy: "migrate" },
});`,
  importId: "cluster",
  alwaysExists: true,
  fields: {
    description: field("description", neverZero(multilineText), "The datacenter's notes, in Markdown."),
    consentText: field("consent-text", base64Text, "What users must accept before they log in, in Markdown."),
    keyboard: field("keyboard", asciiOnly(text), "The keyboard layout of VNC consoles, such as `en-us`."),
    language: field("language", asciiOnly(text), "The web interface's language, such as `de`."),
    console: field(
      "console",
      oneOf("html5", "vv", "xtermjs"),
      "The console that opens by default: noVNC, SPICE or xterm.js.",
    ),
    emailFrom: field("email_from", asciiOnly(mailbox), "The sender of PVE's mail."),
    httpProxy: field(
      "http_proxy",
      matching(/^http:\/\/./, "a URL that starts with http://"),
      "The proxy for downloads.",
      { secret: true },
    ),
    macPrefix: field(
      "mac_prefix",
      caseless(
        matching(
          /^[0-9a-f][02468ace](:[0-9a-f]{2}){0,2}:?$/i,
          'the start of a unicast MAC address, such as "BC:24:11"',
        ),
      ),
      "How generated MAC addresses begin.",
      { absent: "BC:24:11" },
    ),
    maxWorkers: field("max_workers", int(1), "How many tasks a bulk action or HA runs at once on a node."),
    fencing: field("fencing", oneOf("watchdog", "hardware", "both"), "How HA cuts off a failed node.", {
      absent: "watchdog",
    }),
    ha: group(
      "High availability.",
      within("ha", parts, {
        shutdownPolicy: field(
          "shutdown_policy",
          oneOf("freeze", "failover", "conditional", "migrate"),
          "What becomes of HA guests when their node shuts down.",
          { absent: "conditional" },
        ),
      }),
    ),
    scheduler: group(
      "How HA picks nodes.",
      within("crs", parts, {
        mode: field("ha", asciiOnly(text), "What counts as load: `basic`, `static` or, from PVE 9.2, `dynamic`.", {
          absent: "basic",
        }),
        rebalanceOnStart: field("ha-rebalance-on-start", flag, "Pick the best node whenever a guest starts.", {
          absent: false,
        }),
        autoRebalance: field("ha-auto-rebalance", flag, "Move running guests to even out load.", rebalancing),
        autoRebalanceMethod: field("ha-auto-rebalance-method", oneOf("bruteforce", "topsis"), "How moves are scored.", {
          ...rebalancing,
          assumed: "bruteforce",
        }),
        autoRebalanceThreshold: field(
          "ha-auto-rebalance-threshold",
          percent,
          "The imbalance that calls for a move, in percent.",
          { ...rebalancing, assumed: 30 },
        ),
        autoRebalanceMargin: field(
          "ha-auto-rebalance-margin",
          percent,
          "The least gain that is worth a move, in percent.",
          { ...rebalancing, assumed: 10 },
        ),
        autoRebalanceHoldRounds: field(
          "ha-auto-rebalance-hold-duration",
          decimal(0),
          "For how many HA rounds the imbalance must last.",
          { ...rebalancing, assumed: 3 },
        ),
      }),
    ),
    migration: group("How guests travel between nodes.", transport("migration")),
    replication: group("How replicas travel between nodes.", transport("replication"), { since: "9.0" }),
    bandwidthLimits: group(
      "Limits on disk and network traffic.",
      within("bwlimit", parts, {
        default: rate("default", "whatever has none of its own"),
        clone: rate("clone", "clones"),
        migration: rate("migration", "migrations"),
        move: rate("move", "moving disks"),
        restore: rate("restore", "restoring backups"),
      }),
    ),
    nextId: group(
      "The ids that PVE offers for new guests.",
      within("next-id", parts, {
        lower: field("lower", vmId, "The first id.", { absent: 100 }),
        upper: field("upper", int(100, 1_000_000_000), "The first id beyond the range.", { absent: 1_000_000 }),
      }),
    ),
    notify: group(
      "Which events are announced.",
      within("notify", parts, {
        packageUpdates: field(
          "package-updates",
          oneOf("auto", "always", "never"),
          "New packages; `auto` means with a subscription.",
          { absent: "auto" },
        ),
      }),
    ),
    registeredTags: field("registered-tags", tags, "Tags that only someone with `Sys.Modify` on `/` may set."),
    userTagAccess: group(
      "Which tags everyone else may set.",
      within("user-tag-access", parts, {
        allow: field(
          "user-allow",
          oneOf("none", "list", "existing", "free"),
          "None, those listed, also those in use, or any.",
          { absent: "free" },
        ),
        allowList: field("user-allow-list", tags, "The listed tags."),
      }),
    ),
    tagStyle: group(
      "How tags are stored and shown.",
      within("tag-style", parts, {
        caseSensitive: field("case-sensitive", flag, "Keep the case of tags.", { absent: false }),
        ordering: field("ordering", oneOf("config", "alphabetical"), "Keep tags as written, or sort them.", {
          absent: "alphabetical",
        }),
        shape: field("shape", oneOf("full", "circle", "dense", "none"), "How the tree shows a tag.", {
          absent: "circle",
        }),
        colorMap: field(
          "color-map",
          list(matching(/^[\w+.-]+(:[0-9a-f]{6}){1,2}$/i, 'a tag and its colours, such as "prod:ff0000:ffffff"'), {
            unordered: true,
          }),
          "Each item is `tag:background` or `tag:background:text`, in hexadecimal.",
        ),
      }),
    ),
    location: group(
      "Where the cluster stands.",
      within("location", parts, {
        latitude: field("latitude", decimal(-90, 90), "In degrees."),
        longitude: field("longitude", decimal(-180, 180), "In degrees."),
        name: field("name", storedAsProse(text), "The name of the place."),
      }),
      { since: "9.2" },
    ),
    webauthn: group(
      "WebAuthn as a second factor.",
      within("webauthn", parts, {
        relyingParty: field("rp", storedAsProse(text), "The name that users see."),
        domain: field("id", storedAsBytes(text), "The site's domain. A change invalidates every registered key."),
        origin: field("origin", storedAsBytes(text), "The URL of the web interface."),
        allowSubdomains: field("allow-subdomains", flag, "Accept subdomains of the origin.", { absent: true }),
      }),
    ),
    u2f: group(
      "U2F, which WebAuthn supersedes.",
      within("u2f", parts, {
        appId: field("appid", storedAsBytes(text), "The application's URL."),
        origin: field("origin", storedAsBytes(text), "The origin, if it differs."),
      }),
    ),
  },
  api: (pve) => ({
    async read() {
      const reply = await pve.get<{ "registered-tags"?: string[]; mac_prefix?: string }>("/cluster/options");
      // Without the privilege PVE answers all the same, with nearly everything left out.
      if (!reply.mac_prefix)
        throw new Error(`${pve.principal} may not read the datacenter's options. Grant it Sys.Audit on /.`);
      return { ...reply, "registered-tags": reply["registered-tags"]?.join(";"), "allowed-tags": undefined };
    },
    update(_, write) {
      const leftAtDefault = ["migration", "replication"].filter((key) => write.set[key] === "secure");
      const { params } = withChanges(write, Object.fromEntries(leftAtDefault.map((key) => [key, ""])));
      return pve.put("/cluster/options", params, { repeatable: true });
    },
    async list() {
      const reply = await pve.getShared<Record<string, unknown>>("/cluster/options");
      // The installer sets the keyboard.
      const isFresh = Object.entries(reply).every(
        ([key, value]) => ["keyboard", "allowed-tags"].includes(key) || value === "" || value === "BC:24:11",
      );
      return [{ builtIn: isFresh }];
    },
    async review({ plan: { target, changes }, unknown, creating, complete, refuse, before, warn }) {
      if (unknown.length > 0 || (creating && !complete)) return;
      const changed = (key: string) =>
        changes.some((change) => change.key === key) ? parts.parse(target[key] ?? "") : {};
      const { lower = 100, upper = 1_000_000 } = changed("next-id");
      if (Number(lower) > Number(upper)) refuse("nextId", `has a lower of ${lower}, above its upper of ${upper}.`);
      const place = changed("location");
      if (Object.keys(place).length > 0 && !(place.latitude && place.longitude))
        refuse("location", "needs both latitude and longitude.");
      const scheduler = changed("crs");
      if (
        Object.keys(scheduler).some((part) => part.startsWith("ha-auto-rebalance-")) &&
        !scheduler["ha-auto-rebalance"]
      ) {
        refuse("scheduler.autoRebalance", "must be set, as the fields that tune it are.");
      }
      const { version } = await pve.version();
      if (scheduler.ha === "dynamic" && !atLeast(version, "9.2")) {
        refuse("scheduler.mode", `"dynamic" needs PVE 9.2 or later, and the cluster runs ${version}. Use "static".`);
      }
      const [was, is] = [before, target].map(({ webauthn = "" }) => parts.parse(webauthn).id);
      if (was && was !== is) warn("webauthn.domain", "changes, so every registered WebAuthn key stops working.");
    },
  }),
});
