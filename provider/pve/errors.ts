import type { Params, WriteMethod } from "./api";

/** The base of every error of the client. Its message gives cause and remedy, and holds no secret. */
export class PveError extends Error {
  override name = "PveError";
}

/** What an error may remember of its request. Secret parameters are left out. */
export interface RequestSummary {
  method: "GET" | WriteMethod;
  path: string;
  params?: Params;
}

export interface Refusal {
  request: RequestSummary;
  status: number;
  reason: string;
  errors?: Readonly<Record<string, string>>;
  advice?: string;
}

/** PVE answered with an error status. */
export class ApiError extends PveError {
  override name = "ApiError";
  readonly request: RequestSummary;
  readonly status: number;
  /** PVE's full text. */
  readonly reason: string;
  /** PVE's complaint about each parameter. */
  readonly errors: Readonly<Record<string, string>>;

  constructor({ request, status, reason, errors = {}, advice }: Refusal) {
    const complaints = Object.entries(errors).map(([key, complaint]) => `  ${key}: ${complaint}`);
    super(lines(`${describeRequest(request)} failed (${status}): ${reason}`, ...complaints, advice));
    this.request = request;
    this.status = status;
    this.reason = reason;
    this.errors = errors;
  }
}

export interface TaskFailure {
  label: string;
  upid: string;
  exitStatus: string;
  log: readonly string[];
  advice?: string;
}

/** PVE accepted a request, and its task then failed. */
export class TaskError extends PveError {
  override name = "TaskError";
  readonly upid: string;
  readonly exitStatus: string;
  /** The end of the task's log. */
  readonly log: readonly string[];

  constructor({ label, upid, exitStatus, log, advice }: TaskFailure) {
    const shown = log.filter((line) => line.trim() !== "" && line !== `TASK ERROR: ${exitStatus}`);
    const heading = shown.length > 0 ? `The log of task ${upid} ends:` : `The task was ${upid}`;
    super(lines(`${label} failed: ${exitStatus}`, heading, ...shown.map((line) => `  ${line}`), advice));
    this.upid = upid;
    this.exitStatus = exitStatus;
    this.log = log;
  }
}

/** A write may or may not have happened. Look before sending it again. */
export class UnknownOutcomeError extends PveError {
  override name = "UnknownOutcomeError";
}

/** No endpoint has quorum. The request was not sent. */
export class NoQuorumError extends PveError {
  override name = "NoQuorumError";
}

/** The cluster reports the node offline. The request was not sent, or did not reach it. */
export class NodeOfflineError extends PveError {
  override name = "NodeOfflineError";

  constructor(readonly node: string) {
    super(`Node ${node} is offline, and what is on it cannot be read or changed. Bring it back and run again.`);
  }
}

export class WaitTimeoutError extends PveError {
  override name = "WaitTimeoutError";
}

/** For a reply that is JSON, but not of the shape that PVE gives. */
export function unexpectedReply(path: string, expected: string): PveError {
  return new PveError(
    `The reply from ${path} is not ${expected}. ` +
      `Check that the endpoint is Proxmox VE 8 or 9, and that no proxy rewrites its replies.`,
  );
}

export function describeRequest({ method, path }: RequestSummary): string {
  return `${method} ${decodedPath(path)}`;
}

export function decodedPath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export function lines(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}

/** Node's own errors may come from another realm, where `instanceof Error` is false. */
export function messageOf(error: unknown): string {
  if (!isRecord(error)) return String(error);
  return String(error.message || error.code);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
