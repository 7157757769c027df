import { forbidden } from "./errors";

/** The privileges that someone has on a path, each with whether it propagates (0 or 1). */
export type Privileges = Readonly<Record<string, number>>;

/** Who sent a request. */
export class Caller {
  /** The user, also behind a token. */
  readonly user: string;
  /** True for `root@pam` itself, never for its tokens. */
  readonly isRoot: boolean;
  readonly isToken: boolean;

  constructor(
    /** `ops@pve`, or `ops@pve!ci` for a token. */
    readonly id: string,
    readonly privileges: (path: string) => Privileges,
  ) {
    this.user = id.replace(/![^!@]+$/, "");
    this.isRoot = id === "root@pam";
    this.isToken = this.user !== id;
  }

  has(path: string, ...privileges: string[]): boolean {
    const held = this.privileges(path);
    return privileges.every((privilege) => privilege in held);
  }

  hasAny(path: string, ...privileges: string[]): boolean {
    const held = this.privileges(path);
    return privileges.some((privilege) => privilege in held);
  }

  require(path: string, ...privileges: string[]): void {
    const missing = privileges.find((privilege) => !this.has(path, privilege));
    if (missing) throw forbidden(`${path}, ${missing}`);
  }

  requireAny(path: string, ...privileges: string[]): void {
    if (!this.hasAny(path, ...privileges)) throw forbidden(`${path}, ${privileges.join("|")}`);
  }
}
