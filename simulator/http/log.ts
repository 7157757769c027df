export interface LoggedRequest {
  method: string;
  /** Decoded, under `/api2/json`, without the query. */
  path: string;
  /** The route that took it: `/nodes/{node}/qemu`. */
  route?: string;
  /** The query and the body as they were sent, secrets included. */
  params: Record<string, unknown>;
  /** The node that was contacted. */
  node: string;
  userAgent?: string;
  caller?: string;
  /** By the simulator's clock. */
  at: number;
  /** Absent until the reply is sent, and if the connection was dropped. */
  status?: number;
  reason?: string;
  /** The fault that was injected here. */
  fault?: string;
}
