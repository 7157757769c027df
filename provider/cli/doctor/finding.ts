/** A problem stops every program from working; a warning only some. */
export type Status = "ok" | "warning" | "problem";

export interface Finding {
  status: Status;
  message: string;
  fix?: string;
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const warning = (message: string, fix: string): Finding => ({ status: "warning", message, fix });
export const problem = (message: string, fix: string): Finding => ({ status: "problem", message, fix });

/** The client's errors give the cause in their first line and the remedy after it. */
export function fromError(error: unknown, status: Status = "problem"): Finding {
  const [message = "", ...fix] = (error instanceof Error ? error.message : String(error)).split("\n");
  return { status, message, fix: fix.join("\n") || undefined };
}
