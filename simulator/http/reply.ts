import type { ServerResponse } from "node:http";
import { ApiError, errorText } from "../core";

export interface Reply {
  status: number;
  reason: string;
  json?: object;
  text?: string;
}

const firstLine = (message: string): string => message.split("\n")[0] ?? "";

/** An error of the API itself, with a JSON body. */
export function errorReply(error: unknown): Reply {
  const { status, message, errors } =
    error instanceof ApiError ? error : new ApiError(500, `simulator bug: ${errorText(error)}`);
  const ending = status === 501 || message.endsWith("\n") ? "" : "\n";
  return { status, reason: firstLine(message), json: { data: null, message: message + ending, errors } };
}

/** An error of the HTTP server in front of the API: plain text, or no body at all. */
export function serverReply({ status, message }: ApiError): Reply {
  return { status, reason: firstLine(message), text: status === 401 || status >= 595 ? "" : message };
}

export function send(response: ServerResponse, { status, reason, json, text = "" }: Reply): void {
  const body = Buffer.from(json ? JSON.stringify(json) : text);
  const statusText = Buffer.from(reason.replace(/\p{Cc}/gu, " ")).toString("latin1");
  response.writeHead(status, statusText, {
    Server: "pve-api-daemon/3.0",
    "Content-Length": body.length,
    ...(json && { "Content-Type": "application/json;charset=UTF-8" }),
    ...(status >= 400 && { Connection: "close" }),
  });
  response.end(body);
}
