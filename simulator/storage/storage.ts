import { STORAGE_TYPES, type Content, type ImageFormat, type Layout, type StorageType, type TypeName } from "./types";

export type StorageOptions = Record<string, string | number>;

/** One section of storage.cfg. */
export class Storage {
  /** Passwords and keys, which the API never returns. */
  readonly secrets: Record<string, string> = {};
  /** Bytes on each node, or in all if it is shared. */
  capacity = 4 * 1024 ** 4;
  /** True makes it a storage whose server does not answer. */
  offline = false;
  /** True makes it a share that is exported read-only, which nothing in the API tells. */
  readOnly = false;

  constructor(
    readonly id: string,
    readonly type: TypeName,
    readonly options: StorageOptions,
  ) {}

  get traits(): StorageType {
    return STORAGE_TYPES[this.type];
  }

  get layout(): Layout {
    return this.traits.layout;
  }

  get shared(): boolean {
    return Boolean(this.traits.alwaysShared || this.options.shared);
  }

  /** Only storages of files have one. */
  get path(): string | undefined {
    return this.options.path?.toString();
  }

  get content(): readonly string[] {
    return this.options.content?.toString().split(",") ?? this.traits.defaultContent;
  }

  get formats(): readonly ImageFormat[] {
    return this.type === "lvm" && this.options["snapshot-as-volume-chain"] ? ["qcow2", "raw"] : this.traits.formats;
  }

  get defaultFormat(): ImageFormat {
    return this.formats.find((format) => format === this.options.format) ?? this.formats[0] ?? "raw";
  }

  get location(): string {
    return [this.type, ...this.traits.location.map((key) => this.options[key] ?? "")].join(" ");
  }

  holds(content: Content): boolean {
    return this.content.includes(content);
  }

  isOn(node: string): boolean {
    return this.options.nodes?.toString().split(",").includes(node) ?? true;
  }

  isEnabledOn(node: string): boolean {
    return !this.options.disable && this.isOn(node);
  }
}
