import type { Clock, ConnectionSettings, Operation } from "./api";
import { isNodeDown, lackedQuorum, reasonOf } from "./classify";
import { parseEndpoint } from "./endpoint";
import { type Asker, Membership } from "./membership";
import type { Trust } from "./trust";
import { ApiError, describeRequest, PveError, UnknownOutcomeError } from "./errors";
import { Endpoints, UnreachableError } from "./failover";
import { Backoff, OUTAGE_PATIENCE_MS, passingFault, type Outages, type PassingFault } from "./faults";
import { abortable } from "./joint";
import { LoginError, PasswordLogin, SecondFactorError, TokenLogin, type Credentials, type Login } from "./login";
import { decodeReply, nodeOf } from "./reply";
import { secretsIn, type Envelope, type Request } from "./request";
import { TicketLogin } from "./ticket-login";
import { settingsProblems } from "./settings";
import { checkShape } from "./shapes";
import { LostReplyError } from "./transport";
import { SLOW_RELAY_ADVICE } from "./upload-route";

/** For an endpoint that takes connections but has never answered as PVE does. */
const FIRST_CONTACT_PATIENCE_MS = 3000;
/** How long a host that could not be reached at all is not tried again. */
const UNREACHABLE_FOR_MS = 30_000;
const MAX_REJECTIONS = 3;
const MAX_UPLOADS = 3;

const mayRepeat = ({ repeatable, upload }: Request, lostReplies: number): boolean =>
  Boolean(repeatable) && (!upload || lostReplies < MAX_UPLOADS);

interface Answer {
  envelope: Envelope;
  /** The endpoint that gave it. */
  from: string;
}

/** Sends requests with the login, and sends them again where a fault may pass and doing so is safe. */
export class Connection {
  readonly login: Login;
  readonly membership: Membership;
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
      : settings.authTicket
        ? new TicketLogin(settings.authTicket, settings.csrfPreventionToken)
        : new PasswordLogin(settings, clock, (request, operation) => this.send(request, operation));
    const asker: Asker = {
      endpointCount: settings.endpoints.length,
      currentEndpoint: () => this.endpoints.currentUrl,
      moveOnFrom: (endpoint) => this.endpoints.moveOnFrom(endpoint),
      ask: async (path, operation) => {
        const { envelope, from } = await this.sendUntilAnswered({ method: "GET", path }, operation, false);
        return { data: envelope.data, from };
      },
    };
    this.membership = new Membership(asker, clock, this.outages);
  }

  async send(request: Request, operation: Operation): Promise<Envelope> {
    return (await this.sendUntilAnswered(request, operation, !this.settings.withoutQuorum)).envelope;
  }

  private async sendUntilAnswered(request: Request, operation: Operation, needsQuorum: boolean): Promise<Answer> {
    const backoff = new Backoff(this.clock, operation, this.outages);
    const turnedAway = new Set<string>();
    let rejections = 0;
    let lostReplies = 0;
    for (;;) {
      const via = needsQuorum ? await this.membership.admit(request, operation) : undefined;
      const credentials = await this.credentialsFor(request, operation);
      try {
        return await this.attemptInTurn({ via, ...request }, credentials, operation);
      } catch (error) {
        if (error instanceof UnreachableError || isNodeDown(error) || lackedQuorum(error)) this.membership.forget();
        if (error instanceof LostReplyError && request.method !== "GET" && !mayRepeat(request, ++lostReplies)) {
          operation.status(`the reply to ${describeRequest(request)} was lost; checking what PVE did`);
          throw new UnknownOutcomeError(
            `${describeRequest(request)} got no answer (${error.message}), so PVE may or may not have done it. ` +
              `Run \`pulumi up --refresh\` to find out and go on.${request.upload ? ` ${SLOW_RELAY_ADVICE}` : ""}`,
          );
        }
        operation.signal.throwIfAborted();
        if (error === this.verdict?.error) throw error;
        if (error instanceof ApiError && error.status === 401 && !request.anonymous) {
          if (++rejections < MAX_REJECTIONS) continue;
          throw this.settle(new LoginError(error, this.login.advice));
        }
        // Another endpoint may take it, once it has shown that it has quorum.
        if (via && !request.via && error instanceof UnreachableError && !turnedAway.has(via) && turnedAway.add(via))
          continue;
        const fault = this.judge(error, request);
        if (!fault || !(await backoff.pause(fault, await this.patienceFor(error, request, operation))))
          throw this.finalError(error, request);
      }
    }
  }

  get endpointUrls(): string[] {
    return this.settings.endpoints.map((text) => parseEndpoint(text).url);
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
  private async attemptInTurn(request: Request, credentials: Credentials, operation: Operation): Promise<Answer> {
    while (this.firstContact) await abortable(this.firstContact, operation.signal);
    if (this.verdict && this.clock.now() < this.verdict.until) throw this.verdict.error;
    const attempt = this.attempt(request, credentials, operation);
    if (!this.everAnswered) {
      const release = (): void => (this.firstContact = undefined);
      this.firstContact = attempt.then(release, release);
    }
    return attempt;
  }

  private async attempt(request: Request, credentials: Credentials, operation: Operation): Promise<Answer> {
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
      return { envelope, from };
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

  /** Undefined for the fault's own patience. */
  private async patienceFor(error: unknown, request: Request, operation: Operation): Promise<number | undefined> {
    if (!isNodeDown(error)) return request.patienceMs;
    // A refused connection is tried again at once, in case the daemon was restarting. No route takes seconds each time.
    if (request.impatient === "silent") return reasonOf(error).includes("refused") ? 1 : 0;
    if (this.settings.withoutQuorum || (request.patienceMs ?? 0) <= OUTAGE_PATIENCE_MS) return request.patienceMs;
    // A task has died with its node, and is not worth the longer wait.
    const offline = await this.membership.offlineNodes(operation);
    return offline.includes(nodeOf(request) ?? "") ? OUTAGE_PATIENCE_MS : request.patienceMs;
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
