/* Where PVE's notifications go, and the matchers that route them. Each is a plain resource. */
import type { ResourceKind } from "../../lifecycle";
import { matcher } from "./matcher";
import { gotify, sendmail, smtp } from "./targets";
import { webhook } from "./webhook";

export const resources: ResourceKind[] = [smtp, sendmail, gotify, webhook, matcher];
