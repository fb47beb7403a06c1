/** Small files that ask for vast work, which random damage would never make. */
import { deflateSync } from 'node:zlib';
import { encode } from 'fast-png';
import { zipSync } from 'fflate';
import { binaryStl, gltf, TEXTS } from '../support/mesh-files.ts';
import { npy } from '../support/npy.ts';
import { withChecksums } from './trial.ts';

const times = (length, make) => Array.from({ length }, (_, i) => make(i));

/** Each level names the one before nine times. */
const aliases = (first, around) =>
  times(12, (i) => `k${i}: &k${i} ${i ? around(`[${Array(9).fill(`*k${i - 1}`)}]`) : first}`).join('\n');

/** A mesh of 30,000 vertices, all zero, with these keys changed. */
const bulkyGltf = (changes) =>
  gltf({
    scenes: undefined,
    meshes: [{ primitives: [{ attributes: { POSITION: 0 } }] }],
    accessors: [{ bufferView: 0, componentType: 5120, count: 30_000, type: 'VEC3' }],
    bufferViews: [{ buffer: 0, byteLength: 90_000 }],
    buffers: [{ uri: `data:;base64,${Buffer.alloc(90_000).toString('base64')}` }],
    ...changes,
  });

/** A PNG of one grey pixel, but for the size that it states and a chunk that is put before its own data. */
function png(side, type, data) {
  const sound = Buffer.from(encode({ width: 1, height: 1, channels: 1, data: Uint8Array.of(0) }));
  for (const at of [16, 20]) sound.writeUInt32BE(side, at);
  const head = Buffer.from(`size${type}`);
  head.writeUInt32BE(data.length);
  return withChecksums(
    Buffer.concat([sound.subarray(0, 33), head, data, Buffer.alloc(4), sound.subarray(33)]),
  );
}

/** A zlib stream that gives 500 MB of zeros, and has no end. */
function deflatedZeros() {
  const megabyte = deflateSync(Buffer.alloc(1e6), { finishFlush: 3 });
  return Buffer.concat([megabyte, ...Array(499).fill(megabyte.subarray(2))]);
}

/** An archive whose 64-bit directory promises four billion files. */
function endlessZip() {
  const bytes = Buffer.alloc(200);
  const words = { 0: 0x04034b50, 100: 0x06064b50, 132: 4e9, 158: 0x07064b50, 166: 100, 178: 0x06054b50 };
  for (const [at, word] of Object.entries({ ...words, 186: 2 ** 32 - 1, 194: 2 ** 32 - 1 }))
    bytes.writeUInt32LE(word, Number(at));
  return bytes;
}

const nested = (open, close) => open.repeat(10_000) + close.repeat(10_000);
const robot = (inside) => `<robot name="r"><link name="a">${inside}</link></robot>`;

/** The reader, the file's name, its contents, and the refusal that is due. Without one, it must be read. */
export const BOMBS = [
  ['meshes', 'billion.stl', () => binaryStl(1e9), /promises 1000000000 triangles and holds 12/],
  ['meshes', 'billion.ply', () => TEXTS.ply.replace('face 12', 'face 1000000000'), /truncated/],
  ['meshes', 'billion.off', () => TEXTS.off.replace('8 12', '8 1000000000'), /truncated/],
  [
    'meshes',
    'instances.gltf',
    () => bulkyGltf({ nodes: times(1000, () => ({ mesh: 0 })) }),
    /more than 5000000 triangles/,
  ],
  [
    'meshes',
    'unbacked.gltf',
    () => bulkyGltf({ accessors: [{ componentType: 5126, count: 15e6, type: 'VEC3' }] }),
    /accessors\[0\]: .*truncated/,
  ],
  [
    'meshes',
    'unused.gltf',
    () =>
      bulkyGltf({
        nodes: [{}],
        meshes: [],
        accessors: times(5000, () => ({ bufferView: 0, componentType: 5120, count: 90_000, type: 'SCALAR' })),
      }),
    /no faces/,
  ],
  [
    'meshes',
    'chain.gltf',
    () => gltf({ nodes: times(30_000, (i) => ({ children: [i + 1] })) }),
    /nested too deeply/,
  ],
  ['meshes', 'returns.obj', () => `${TEXTS.obj}#${'\r'.repeat(200_000)}#`],
  ['meshes', 'continued.obj', () => `${TEXTS.obj}g ${'name \\\n'.repeat(200_000)}end`],
  ['scenes', 'aliases.yaml', () => aliases('[0]', (list) => list), /aliases: /],
  ['scenes', 'hollow-aliases.yaml', () => aliases('[]', (list) => list), /aliases: /],
  ['scenes', 'merges.yaml', () => aliases('{}', (list) => `{ <<: ${list} }`), /aliases: /],
  ['scenes', 'deep.yaml', () => nested('[', ']'), /deep.yaml: /],
  ['scenes', 'keys.yaml', () => times(30_000, (i) => `k${i}: 0`).join('\n'), /k0: this key is not known/],
  ['poses', 'loop.yaml', () => '&loop { grasps: *loop }', /loop.yaml: /],
  ['poses', 'billion.npy', () => npy([], [1e9, 4, 4]), /cut short/],
  [
    'poses',
    'many.npz',
    () =>
      zipSync(
        { 'a.npy': Buffer.concat([npy([], [1.1e6, 7], { type: '<f4' }), Buffer.alloc(30.8e6)]) },
        { level: 0 },
      ),
    /1100000 poses/,
  ],
  ['poses', 'endless.npz', endlessZip, /damaged/],
  ['robots', 'deep.urdf', () => robot(nested('<a>', '</a>')), /nested too deeply/],
  [
    'robots',
    'digits.urdf',
    () => robot(`<collision><origin xyz="0 0 ${'1'.repeat(1e5)}x"/></collision>`),
    /xyz: /,
  ],
  ['robots', 'entities.urdf', () => `<!DOCTYPE r [<!ENTITY a "aa">]>${robot('&a;')}`, /not well-formed/],
  ['heightmaps', 'promise.png', () => png(8000, 'teXt', Buffer.alloc(0)), /damaged/],
  ['heightmaps', 'zeros.png', () => png(1, 'IDAT', deflatedZeros()), /damaged/],
  ['heightmaps', 'profile.png', () => png(1, 'iCCP', Buffer.concat([Buffer.from('p\0\0'), deflatedZeros()]))],
  ['clouds', 'billion.pcd', () => 'FIELDS x y z\nPOINTS 1000000000\nDATA binary\n', /1000000000 points/],
  [
    'clouds',
    'wide.pcd',
    () => 'FIELDS x y z\nCOUNT 1 1 1000000000\nPOINTS 9000000\nDATA binary\n',
    /cut short/,
  ],
  [
    'clouds',
    'packed.pcd',
    () =>
      Buffer.from('FIELDS x y z\nPOINTS 9\nDATA binary_compressed\n\x01\0\0\0\xff\xff\xff\x7f\0', 'latin1'),
    /damaged/,
  ],
  ['clouds', 'billion.npy', () => npy([], [1e9, 3]), /cut short/],
  ['depths', 'promise.png', () => png(8000, 'teXt', Buffer.alloc(0)), /8000 × 8000 pixels/],
  ['inputs', 'wide.csv', () => `${times(20_000, (i) => `c${i}`)}\n1`, /c0/],
  ['trajectories', 'wide.csv', () => `${times(20_000, (i) => `c${i}`)}\n1`, /c0/],
  [
    'requests',
    'deep.json',
    () =>
      `{"jsonrpc":"2.0","id":1,"method":"run","params":{"scene":{"duration":1,"bodies":${nested('[', ']')}}}}`,
    /bodies/,
  ],
  ['requests', 'batch.json', () => `[${Array(2e6).fill(0)}]`, /batch/],
];
