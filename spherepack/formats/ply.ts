import { decodeText } from '../../engine/io/text.ts';
import type { MeshBuilder } from './builder.ts';
import { Lines, stripFaces } from './builder.ts';

interface NumberType {
  readonly bytes: number;
  readonly getter: `get${'Int8' | 'Uint8' | 'Int16' | 'Uint16' | 'Int32' | 'Uint32' | 'Float32' | 'Float64'}`;
}

const TYPES: readonly (NumberType & { names: readonly string[] })[] = [
  { names: ['char', 'int8'], bytes: 1, getter: 'getInt8' },
  { names: ['uchar', 'uint8'], bytes: 1, getter: 'getUint8' },
  { names: ['short', 'int16'], bytes: 2, getter: 'getInt16' },
  { names: ['ushort', 'uint16'], bytes: 2, getter: 'getUint16' },
  { names: ['int', 'int32'], bytes: 4, getter: 'getInt32' },
  { names: ['uint', 'uint32'], bytes: 4, getter: 'getUint32' },
  { names: ['float', 'float32'], bytes: 4, getter: 'getFloat32' },
  { names: ['double', 'float64'], bytes: 8, getter: 'getFloat64' },
];

interface Property {
  readonly name: string;
  readonly type: NumberType;
  /** For a list, the type of its length. */
  readonly lengthType?: NumberType;
}

interface Element {
  readonly name: string;
  readonly count: number;
  readonly properties: Property[];
}

/** Reads the next number of the body. One that is not `needed` may be anything, such as a normal of `nan`. */
type ReadNumber = (type: NumberType, needed: boolean) => number;

const TRUNCATED = 'the file is truncated: it holds less than its header promises';

/** Stanford's polygon format, as text or binary in either byte order, with faces or triangle strips. */
export function readPly(bytes: Uint8Array, builder: MeshBuilder): void {
  // One character for each byte, so that a place in the header's text is a place in the file.
  const start = new TextDecoder('latin1').decode(bytes.subarray(0, 2 ** 16));
  const headerEnd = /^end_header[ \t]*(\r\n|\n|\r)/m.exec(start);
  const isBinary = /^\s*format\s+binary/im.test(start);
  const lines = new Lines(decodeText(isBinary ? bytes.subarray(0, 2 ** 16) : bytes), builder);
  const { elements, format } = readHeader(lines, builder);

  let read = textReader(lines, builder);
  if (isBinary) {
    if (headerEnd === null) throw builder.fault(TRUNCATED);
    const body = bytes.subarray(headerEnd.index + headerEnd[0].length);
    read = binaryReader(body, format === 'binary_little_endian', builder);
  }
  // PCL declares faces without properties when it has none.
  for (const element of elements.filter(({ count }) => count > 0)) {
    let record = 0;
    if (isBinary) builder.location = () => `${element.name} ${record + 1}`;
    const readRecord = recordReader(element, read, builder);
    if (element.properties.length > 0) for (; record < element.count; record++) readRecord();
  }
}

function readHeader(lines: Lines, builder: MeshBuilder): { elements: Element[]; format: string } {
  const typeOf = (name: string | undefined) => {
    const type = TYPES.find(({ names }) => names.includes(name ?? ''));
    if (type === undefined) throw builder.fault(`"${name}" is not a PLY number type`);
    return type;
  };
  const nextLine = () => lines.expect('"end_header"').map((word) => word.toLowerCase());
  if (nextLine()[0] !== 'ply') throw builder.fault('the file does not begin with "ply"');

  const elements: Element[] = [];
  let format = '';
  for (let words = nextLine(); words[0] !== 'end_header'; words = nextLine()) {
    if (words[0] === 'format') format = words[1];
    if (words[0] === 'element')
      elements.push({ name: words[1], count: lines.count(words[2]), properties: [] });
    if (words[0] !== 'property') continue;
    const property =
      words[1] === 'list'
        ? { name: words[4], type: typeOf(words[3]), lengthType: typeOf(words[2]) }
        : { name: words[2], type: typeOf(words[1]) };
    elements.at(-1)?.properties.push(property);
  }
  if (!['ascii', 'binary_little_endian', 'binary_big_endian'].includes(format)) {
    throw builder.fault(`"${format}" is not a PLY format`, undefined, 'header');
  }
  return { elements, format };
}

/** A function that reads one record of the element, and passes on to the builder what it needs of it. */
function recordReader({ name, properties }: Element, read: ReadNumber, builder: MeshBuilder): () => void {
  const column = (pattern: RegExp, what: string) => {
    const index = properties.findIndex((property) => pattern.test(property.name));
    if (index < 0) throw builder.fault(`the element "${name}" has no ${what}`, undefined, 'header');
    return index;
  };
  const axes = name === 'vertex' ? ['x', 'y', 'z'].map((axis) => column(new RegExp(`^${axis}$`), axis)) : [];
  const corners = name === 'face' || name === 'tristrips' ? column(/^vertex_ind/, 'vertex_indices') : -1;
  const values = new Float64Array(properties.length);

  return () => {
    properties.forEach(({ type, lengthType }, index) => {
      if (lengthType === undefined) {
        values[index] = read(type, axes.includes(index));
        return;
      }
      const list: number[] = [];
      for (let left = read(lengthType, true); left > 0; left--) list.push(read(type, index === corners));
      if (index !== corners) return;
      for (const face of name === 'face' ? [list] : stripFaces(list)) builder.addFace(face);
    });
    if (axes.length > 0) builder.addVertex(values[axes[0]], values[axes[1]], values[axes[2]]);
  };
}

function textReader(lines: Lines, builder: MeshBuilder): ReadNumber {
  let words: string[] | undefined = [];
  let used = 0;
  return (_type, needed) => {
    if (used === words?.length) [words, used] = [lines.next(), 0];
    if (words === undefined) throw builder.fault(TRUNCATED);
    const word = words[used++];
    return needed ? lines.number(word) : 0;
  };
}

function binaryReader(body: Uint8Array, littleEndian: boolean, builder: MeshBuilder): ReadNumber {
  const view = new DataView(body.buffer, body.byteOffset, body.byteLength);
  let used = 0;
  return ({ bytes, getter }) => {
    used += bytes;
    if (used > body.length) throw builder.fault(TRUNCATED);
    return view[getter](used - bytes, littleEndian);
  };
}
