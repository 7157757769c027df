import { STORED_CONFIGURATION } from "./advice";
import type { Clock, ConnectionSettings, Operation, Params } from "./api";
import { ApiError, isRecord, lines, PveError, unexpectedReply } from "./errors";
import { Joint } from "./joint";
import type { Envelope, Request } from "./request";

/** A ticket lasts two hours. */
const RENEW_AFTER_MS = 60 * 60_000;

export interface Credentials {
  headers: Record<string, string>;
  /** The values that must never be shown. */
  secrets: string[];
}

export interface Login {
  readonly principal: string;
  credentials(operation: Operation): Promise<Credentials>;
  /** PVE answered 401 to these. Throws if they are plainly wrong; else the request is worth sending again. */
  rejected(credentials: Credentials, refusal: ApiError, everAccepted: boolean): void;
  /** What to do about a 401 that persists. */
  readonly advice: string;
}

/** The login is wrong, so every further request would fail alike, each after PVE's penalty of 3 s. */
export class LoginError extends ApiError {
  constructor({ request, status, reason }: ApiError, advice: string) {
    super({ request, status, reason, advice });
  }
}

/** Without the quotes that come along from a shell line, or that an env file hands on. Also around a token's secret. */
export const unquoted = (text: string): string => text.trim().replace(/(^|=)["'‘“`](.*)["'’”`]$/s, "$1$2");

export function parseToken(text: string): { id: string; secret: string } | undefined {
  const [, id, secret] = /^(?:PVEAPIToken[= ])?([^\s:/]+@[\w.-]+![\w.-]+)=([\x21-\x7e]+)$/.exec(unquoted(text)) ?? [];
  return id && secret ? { id, secret } : undefined;
}

export class TokenLogin implements Login {
  readonly principal: string;
  readonly advice: string;
  private readonly fixed: Credentials;

  constructor(apiToken: string) {
    const { id = "", secret = "" } = parseToken(apiToken) ?? {};
    this.principal = id;
    // PVE unescapes the header, which lets a user's name hold characters that a header cannot.
    const escapedId = id.replace(/[^\x21-\x7e]+|%/gu, encodeURIComponent);
    this.fixed = { headers: { Authorization: `PVEAPIToken=${escapedId}=${secret}` }, secrets: [secret] };
    this.advice = lines(
      `PVE does not accept the token ${id}: it is mistyped, expired or deleted (as by a reinstall), or its user is ` +
        `disabled. Make one with \`pveum user token add\`, then put it in PROXMOX_VE_API_TOKEN or run`,
      "  pulumi config set --secret proxmox:apiToken",
      STORED_CONFIGURATION,
    );
  }

  credentials(): Promise<Credentials> {
    return Promise.resolve(this.fixed);
  }

  rejected(_credentials: Credentials, refusal: ApiError, everAccepted: boolean): void {
    if (!everAccepted) throw new LoginError(refusal, this.advice);
  }
}

interface Ticket extends Credentials {
  value: string;
  issuedAt: number;
}

export class PasswordLogin implements Login {
  readonly principal: string;
  readonly advice: string;
  private ticket?: Ticket;
  private attempt?: Joint<Ticket>;

  constructor(
    private readonly settings: ConnectionSettings,
    private readonly clock: Clock,
    private readonly send: (request: Request, operation: Operation) => Promise<Envelope>,
  ) {
    this.principal = settings.username?.trim() ?? "";
    this.advice = lines(
      `PVE does not accept the login of ${this.principal}. Check the realm (@pam for Linux users, @pve for PVE's ` +
        `own) and that the user is enabled. Put the right password in PROXMOX_VE_PASSWORD or run`,
      "  pulumi config set --secret proxmox:password",
      STORED_CONFIGURATION,
    );
  }

  async credentials(operation: Operation): Promise<Credentials> {
    if (this.ticket && this.clock.now() - this.ticket.issuedAt < RENEW_AFTER_MS) return this.ticket;
    if (!this.attempt?.running) this.attempt = new Joint(async (joint) => (this.ticket = await this.logIn(joint)));
    return this.attempt.join(operation);
  }

  rejected(credentials: Credentials): void {
    if (credentials === this.ticket) this.ticket = undefined;
  }

  private async logIn(operation: Operation): Promise<Ticket> {
    // Renewal needs no second factor, whose code is spent by now.
    const renewed = this.ticket && (await this.ask({ password: this.ticket.value }, operation));
    if (renewed && !(renewed instanceof ApiError)) return renewed;

    const first = await this.ask({ password: this.settings.password }, operation);
    if (first instanceof ApiError) throw new LoginError(first, this.advice);
    if (!first.needsSecondFactor) return first;

    const otp = this.settings.otp?.replace(/\s/g, "");
    const limits = "A code works once, and a preview logs in too: use `pulumi up --skip-preview`, or an API token.";
    if (!otp) throw new SecondFactorError(`${this.principal} needs a second factor. Set PROXMOX_VE_OTP. ${limits}`);
    const response = otp.includes(":") ? otp : `totp:${otp}`;
    const second = await this.ask({ password: response, "tfa-challenge": first.value }, operation);
    if (second instanceof ApiError) throw new LoginError(second, `PVE does not accept the one-time code. ${limits}`);
    return second;
  }

  /** A ticket, or the 401 that refused it. */
  private async ask(
    params: Params,
    operation: Operation,
  ): Promise<(Ticket & { needsSecondFactor: boolean }) | ApiError> {
    const path = "/access/ticket";
    const issuedAt = this.clock.now();
    try {
      const { data } = await this.send(
        { method: "POST", path, params: { username: this.principal, ...params }, anonymous: true, repeatable: true },
        operation,
      );
      const { ticket, CSRFPreventionToken: csrf, NeedTFA } = isRecord(data) ? data : ({} as Record<string, unknown>);
      if (typeof ticket !== "string" || typeof csrf !== "string") throw unexpectedReply(path, "a ticket");
      const cookie = encodeURIComponent(ticket);
      return {
        value: ticket,
        issuedAt,
        needsSecondFactor: Boolean(NeedTFA),
        headers: { Cookie: `PVEAuthCookie=${cookie}`, CSRFPreventionToken: csrf },
        secrets: [ticket, cookie, csrf],
      };
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return error;
      throw error;
    }
  }
}

export class SecondFactorError extends PveError {}
