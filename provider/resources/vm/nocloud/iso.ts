/** Writes an ISO 9660 image with Joliet names and one directory. The same files always give the same bytes. */

const sectorSize = 2048;

/** Where each part starts, in sectors. The first 16 are reserved by the standard. */
const primaryTree = { descriptor: 16, pathTables: 19, directory: 23, joliet: false };
const jolietTree = { descriptor: 17, pathTables: 21, directory: 24, joliet: true };
const terminatorSector = 18;
const firstFileSector = 25;
/** Linux reads ahead on a CD, and reports errors if that runs past the end. */
const paddingSectors = 32;

/** 2000-01-01 00:00:00 UTC, in a directory record's form and in a descriptor's. */
const recordDate = [100, 1, 1, 0, 0, 0, 0];
const descriptorDate = "2000010100000000";

type Tree = typeof primaryTree;

interface Extent {
  sector: number;
  size: number;
}

export function isoImage(label: string, files: Readonly<Record<string, string>>): Buffer {
  let next = firstFileSector;
  const entries = Object.keys(files)
    .sort()
    .map((name) => {
      const data = Buffer.from(files[name] ?? "");
      const entry = { name, data, sector: next, size: data.length };
      next += Math.max(1, Math.ceil(data.length / sectorSize));
      return entry;
    });
  const sectors = next + paddingSectors;
  const image = Buffer.alloc(sectors * sectorSize);
  const put = (sector: number, data: Buffer) => data.copy(image, sector * sectorSize);

  for (const tree of [primaryTree, jolietTree]) {
    const directory = Buffer.concat([
      rootRecord(tree, 0),
      rootRecord(tree, 1),
      ...entries.map((entry) => record(fileIdentifier(tree, entry.name), entry, false)),
    ]);
    if (directory.length > sectorSize) throw new Error("Too many files for an image with a one-sector directory.");
    put(tree.descriptor, volumeDescriptor(tree, label, sectors));
    put(tree.pathTables, pathTable(tree, "LE"));
    put(tree.pathTables + 1, pathTable(tree, "BE"));
    put(tree.directory, directory);
  }
  put(terminatorSector, descriptorHeader(255));
  for (const { sector, data } of entries) put(sector, data);
  return image;
}

function descriptorHeader(type: number): Buffer {
  const descriptor = Buffer.alloc(sectorSize);
  descriptor[0] = type;
  descriptor.write("CD001\x01", 1);
  return descriptor;
}

function volumeDescriptor(tree: Tree, label: string, sectors: number): Buffer {
  const descriptor = descriptorHeader(tree.joliet ? 2 : 1);
  const blank = encode(tree, " ");
  descriptor.fill(blank, 8, 72);
  encode(tree, label).copy(descriptor, 40);
  writeBothEndian(descriptor, 80, 4, sectors);
  if (tree.joliet) descriptor.write("%/E", 88);
  writeBothEndian(descriptor, 120, 2, 1); // volumes in the set
  writeBothEndian(descriptor, 124, 2, 1); // this volume's number
  writeBothEndian(descriptor, 128, 2, sectorSize);
  writeBothEndian(descriptor, 132, 4, pathTable(tree, "LE").length);
  descriptor.writeUInt32LE(tree.pathTables, 140);
  descriptor.writeUInt32BE(tree.pathTables + 1, 148);
  rootRecord(tree, 0).copy(descriptor, 156);
  descriptor.fill(blank, 190, 813); // publisher, preparer and the like
  const never = "0".repeat(16);
  [descriptorDate, descriptorDate, never, never].forEach((date, index) => descriptor.write(date, 813 + 17 * index));
  descriptor[881] = 1; // version of the file structure
  return descriptor;
}

function pathTable(tree: Tree, order: "LE" | "BE"): Buffer {
  const table = Buffer.alloc(10);
  table[0] = 1;
  table[`writeUInt32${order}`](tree.directory, 2);
  table[`writeUInt16${order}`](1, 6);
  return table;
}

/** Identifier 0 is the directory itself, and 1 is its parent. */
function rootRecord(tree: Tree, identifier: 0 | 1): Buffer {
  return record(Buffer.of(identifier), { sector: tree.directory, size: sectorSize }, true);
}

function record(identifier: Buffer, { sector, size }: Extent, isDirectory: boolean): Buffer {
  const length = 33 + identifier.length;
  const entry = Buffer.alloc(length + (length % 2));
  entry[0] = entry.length;
  writeBothEndian(entry, 2, 4, sector);
  writeBothEndian(entry, 10, 4, size);
  entry.set(recordDate, 18);
  entry[25] = isDirectory ? 2 : 0;
  writeBothEndian(entry, 28, 2, 1);
  entry[32] = identifier.length;
  entry.set(identifier, 33);
  return entry;
}

function fileIdentifier(tree: Tree, name: string): Buffer {
  return encode(tree, tree.joliet ? name : `${name.toUpperCase().replace(/[^A-Z0-9]/g, "_")}.;1`);
}

function encode(tree: Tree, text: string): Buffer {
  return tree.joliet ? Buffer.from(text, "utf16le").swap16() : Buffer.from(text, "ascii");
}

function writeBothEndian(buffer: Buffer, offset: number, bytes: 2 | 4, value: number): void {
  buffer.writeUIntLE(value, offset, bytes);
  buffer.writeUIntBE(value, offset + bytes, bytes);
}
