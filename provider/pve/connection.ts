import type { Clock, ConnectionSettings, Operation } from "./api";
import type { Trust } from "./trust";
import { ApiError, describeRequest, PveError, UnknownOutcomeError } from "./errors";
import { Endpoints, UnreachableError } from "./failover";
import { Backoff, OUTAGE_PATIENCE_MS, passingFault, type Outages, type PassingFault } from "./faults";
import { abortable } from "./joint";
import { LoginError, PasswordLogin, SecondFactorError, TokenLogin, type Credentials, type Login } from "./login";
import { decodeReply, nodeOf } from "./reply";
import { secretsIn, type Envelope, type Request } from "./request";
import { settingsProblems } from "./settings";
import { checkShape } from "./shapes";
import { LostReplyError } from "./transport";

/** For an endpoint that takes connections but has never answered as PVE does. */
const FIRST_CONTACT_PATIENCE_MS = 3000;
/** How long a host that could not be reached at all is not tried again. */
const UNREACHABLE_FOR_MS = 30_000;
const MAX_REJECTIONS = 3;

/** Sends requests with the login, and sends them again where a fault may pass and doing so is safe. */
export class Connection {
  readonly login: Login;
  private opened?: Endpoints;
  private readonly outages: Outages = new Map();
  private readonly closing = new AbortController();
  private everAnswered = false;
  private firstContact?: Promise<unknown>;
  /** A failure that every request would meet. They get it without being sent. */
  private verdict?: { error: PveError; until: number };

  constructor(
    private readonly settings: ConnectionSettings,
    private readonly clock: Clock,
    private readonly trust: Trust,
  ) {
    this.login = settings.apiToken
      ? new TokenLogin(settings.apiToken)
      : new PasswordLogin(settings, clock, (request, operation) => this.send(request, operation));
  }

  async send(request: Request, operation: Operation): Promise<Envelope> {
    const backoff = new Backoff(this.clock, operation, this.outages);
    let rejections = 0;
    for (;;) {
      const credentials = await this.credentialsFor(request, operation);
      try {
        return await this.attemptInTurn(request, credentials, operation);
      } catch (error) {
        if (error instanceof LostReplyError && request.method !== "GET" && !request.repeatable) {
          operation.status(`the reply to ${describeRequest(request)} was lost; checking what PVE did`);
          throw new UnknownOutcomeError(
            `${describeRequest(request)} got no answer (${error.message}), so PVE may or may not have done it. ` +
              `Run \`pulumi up --refresh\` to find out and go on.`,
          );
        }
        operation.signal.throwIfAborted();
        if (error === this.verdict?.error) throw error;
        if (error instanceof ApiError && error.status === 401 && !request.anonymous) {
          if (++rejections < MAX_REJECTIONS) continue;
          throw this.settle(new LoginError(error, this.login.advice));
        }
        const fault = this.judge(error, request);
        if (!fault || !(await backoff.pause(fault, request.patienceMs))) throw this.finalError(error, request);
      }
    }
  }

  close(): void {
    this.closing.abort(new PveError("The connection to PVE has been closed."));
    this.opened?.close();
  }

  private get endpoints(): Endpoints {
    this.closing.signal.throwIfAborted();
    if (this.opened) return this.opened;
    const problems = settingsProblems(this.settings).map(({ property, message }) => `${property}: ${message}`);
    if (problems.length > 0) throw new PveError(problems.join("\n"));
    return (this.opened = new Endpoints(this.settings, this.trust));
  }

  private async credentialsFor(request: Request, operation: Operation): Promise<Credentials> {
    operation.signal.throwIfAborted();
    if (request.anonymous) return { headers: {}, secrets: [] };
    try {
      return await this.login.credentials(operation);
    } catch (error) {
      throw error instanceof LoginError || error instanceof SecondFactorError ? this.settle(error) : error;
    }
  }

  /** Until PVE has answered once, requests go one at a time, so that a wrong setting costs one attempt in all. */
  private async attemptInTurn(request: Request, credentials: Credentials, operation: Operation): Promise<Envelope> {
    while (this.firstContact) await abortable(this.firstContact, operation.signal);
    if (this.verdict && this.clock.now() < this.verdict.until) throw this.verdict.error;
    const attempt = this.attempt(request, credentials, operation);
    if (!this.everAnswered) {
      const release = (): void => (this.firstContact = undefined);
      this.firstContact = attempt.then(release, release);
    }
    return attempt;
  }

  private async attempt(request: Request, credentials: Credentials, operation: Operation): Promise<Envelope> {
    let from = "";
    try {
      const reply = await this.endpoints.exchange(request, credentials.headers, operation);
      from = reply.from;
      // A short value is no secret, and may well be the name of an object too.
      const extras = Object.values(this.settings.headers ?? {}).filter((value) => value.length >= 8);
      const secrets = [...credentials.secrets, ...extras, ...secretsIn(request.params)];
      const envelope = decodeReply(reply, request, { endpoint: from, principal: this.login.principal, secrets });
      this.noteAnswer(request);
      checkShape(request, envelope.data);
      operation.onReply?.(describeRequest(request));
      return envelope;
    } catch (error) {
      if (error instanceof UnreachableError && !this.everAnswered && !error.flaky) {
        throw this.settle(error, UNREACHABLE_FOR_MS);
      }
      if (blamesEndpoint(error, request)) this.endpoints.moveOnFrom(from);
      if (error instanceof ApiError) this.noteRefusal(error, request, credentials);
      throw error;
    }
  }

  private noteAnswer(request: Request): void {
    this.everAnswered = true;
    this.outages.delete("connection");
    this.outages.delete(`node ${nodeOf(request) ?? ""}`);
  }

  private noteRefusal(refusal: ApiError, request: Request, credentials: Credentials): void {
    if (refusal.status === 595) this.everAnswered = true;
    else if (refusal.status !== 401) this.noteAnswer(request);
    else if (!request.anonymous) {
      try {
        this.login.rejected(credentials, refusal, this.everAnswered);
      } catch (error) {
        throw this.settle(error as PveError);
      }
    }
  }

  private judge(error: unknown, request: Request): PassingFault | undefined {
    const patienceMs = this.everAnswered ? OUTAGE_PATIENCE_MS : FIRST_CONTACT_PATIENCE_MS;
    if (error instanceof UnreachableError) {
      return error.untrusted ? undefined : { what: "PVE is unreachable", patienceMs, outage: "connection" };
    }
    if (error instanceof LostReplyError) return { what: `PVE did not answer (${error.message})`, patienceMs };
    return passingFault(error, request);
  }

  private finalError(error: unknown, request: Request): unknown {
    if (!(error instanceof LostReplyError)) return error;
    const Failure = request.method === "GET" || request.anonymous ? PveError : UnknownOutcomeError;
    return new Failure(
      `${describeRequest(request)} got no answer, however often it was tried (${error.message}). ` +
        `Check the node's load, the network, and any reverse proxy in front of PVE.`,
    );
  }

  private settle(error: PveError, forMs = Infinity): PveError {
    this.verdict = { error, until: this.clock.now() + forMs };
    return error;
  }
}

/** The endpoint answered, but another may do better: its node is down behind a proxy, half up, or cut off. */
function blamesEndpoint(error: unknown, request: Request): boolean {
  if (error instanceof LostReplyError) return /^5[02]\d /.test(error.message);
  if (!(error instanceof ApiError) || nodeOf(request) !== undefined) return false;
  return error.status === 595 || error.reason.includes("no quorum");
}
