/** An answer other than 200, or the reason why a task failed. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors?: Readonly<Record<string, string>>,
  ) {
    super(message);
  }
}

/** Perl's `die`: a 500 within a request, the exit status within a task. */
export const failure = (message: string): ApiError => new ApiError(500, message);

export const badParams = (errors: Readonly<Record<string, string>>): ApiError =>
  new ApiError(400, "Parameter verification failed.", errors);

export const forbidden = (detail?: string): ApiError =>
  new ApiError(403, detail === undefined ? "Permission check failed" : `Permission check failed (${detail})`);

/** The error as Perl interpolates it into another message: "403 Permission check failed (…)". */
export function errorText(error: unknown): string {
  if (!(error instanceof ApiError)) return error instanceof Error ? error.message : String(error);
  if (error.status === 500) return error.message;
  const details = Object.entries(error.errors ?? {}).map(([key, text]) => `\n${key}: ${text}`);
  return `${error.status} ${error.message}${details.join("")}`;
}

/** Runs work, and turns whatever it throws into a 500 that starts with `prefix`. */
export async function prefixErrors<T>(prefix: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw failure(prefix + errorText(error));
  }
}
