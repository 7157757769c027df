import type { ApiError } from "./errors";
import { type Credentials, type Login, LoginError } from "./login";

/** A ticket is `PVE:user@realm:TIME::SIGNATURE`. */
export const userOfTicket = (ticket: string): string | undefined =>
  /^PVE:([^\s:]+@[\w.-]+):\w+::\S+$/.exec(ticket)?.[1];

/** A session that something else has opened, as a script does to get past a second factor. It is not renewed. */
export class TicketLogin implements Login {
  readonly principal: string;
  readonly advice: string;
  private readonly fixed: Credentials;

  constructor(ticket: string, csrf = "") {
    this.principal = userOfTicket(ticket) ?? "";
    const cookie = encodeURIComponent(ticket);
    this.fixed = {
      headers: { Cookie: `PVEAuthCookie=${cookie}`, CSRFPreventionToken: csrf },
      secrets: [ticket, cookie, csrf],
    };
    this.advice =
      `PVE does not accept the ticket of ${this.principal}. One lasts two hours. Put a new one in ` +
      "PROXMOX_VE_AUTH_TICKET, with its PROXMOX_VE_CSRF_PREVENTION_TOKEN, or use an API token.";
  }

  credentials(): Promise<Credentials> {
    return Promise.resolve(this.fixed);
  }

  rejected(_credentials: Credentials, refusal: ApiError, everAccepted: boolean): void {
    if (!everAccepted) throw new LoginError(refusal, this.advice);
  }
}
