// Parses the parts of an ONNX file that the executor needs. The field numbers are onnx.proto's.

const [WIRE_VARINT, WIRE_BYTES, WIRE_FIXED32] = [0, 2, 5];
const textDecoder = new TextDecoder();

/** Parses a Protocol Buffers message into a list of numbers or bytes for each field number. */
function parseMessage(bytes) {
  const fields = [];
  let offset = 0;
  const readVarint = () => {
    let value = 0;
    let complement = -1; // Exact for a negative int64, which always takes ten bytes.
    for (let scale = 1; offset < bytes.length; scale *= 128) {
      const byte = bytes[offset++];
      if (scale === 2 ** 63) return complement;
      value += (byte & 127) * scale;
      complement -= (~byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new RangeError("a varint is truncated");
  };
  const readBytes = (length) => {
    if (length < 0 || offset + length > bytes.length) throw new RangeError("a field is truncated");
    return bytes.subarray(offset, (offset += length));
  };
  while (offset < bytes.length) {
    const tag = readVarint();
    const values = (fields[tag >> 3] ??= []);
    if (tag % 8 === WIRE_VARINT) values.push(readVarint());
    else if (tag % 8 === WIRE_BYTES) values.push(readBytes(readVarint()));
    else if (tag % 8 === WIRE_FIXED32) values.push(readBytes(4));
    else throw new RangeError(`a field has wire type ${tag % 8}`);
  }
  return fields;
}

const parseText = (bytes) => textDecoder.decode(bytes);

/** Copies `bytes`, since they may be unaligned. */
const toArray = (ArrayType, bytes) => new ArrayType(new Uint8Array(bytes).buffer);

function decodeFloat16(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** Keyed by `TensorProto.DataType`. */
const DECODERS = {
  1: (bytes) => toArray(Float32Array, bytes),
  3: (bytes) => new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length), // Not copied
  6: (bytes) => new Float32Array(toArray(Int32Array, bytes)),
  7: (bytes) => Float32Array.from(toArray(BigInt64Array, bytes), Number),
  9: (bytes) => new Float32Array(bytes),
  10: (bytes) => Float32Array.from(toArray(Uint16Array, bytes), decodeFloat16),
};

function parseTensor(bytes) {
  const {
    1: shape = [],
    2: [type],
    8: [name] = [],
    9: [rawData] = [[]],
  } = parseMessage(bytes);
  const data = DECODERS[type](rawData);
  if (data.length !== shape.reduce((size, length) => size * length, 1)) {
    throw new RangeError(`tensor ${parseText(name)} does not have the size of its shape`);
  }
  return { name: parseText(name), shape, data };
}

function parseAttribute(bytes) {
  const {
    1: [name],
    2: float,
    3: integer,
    4: text,
    5: tensor,
    6: graph,
    8: integers = [],
  } = parseMessage(bytes);
  let value = integers;
  if (float) [value] = toArray(Float32Array, float[0]);
  else if (integer) [value] = integer;
  else if (text) value = parseText(text[0]);
  else if (tensor) value = parseTensor(tensor[0]);
  else if (graph) value = parseGraph(graph[0]);
  return [parseText(name), value];
}

function parseNode(bytes) {
  const {
    1: inputs = [],
    2: outputs,
    4: [type],
    5: attributes = [],
  } = parseMessage(bytes);
  return {
    type: parseText(type),
    inputs: inputs.map(parseText),
    outputs: outputs.map(parseText),
    attributes: Object.fromEntries(attributes.map(parseAttribute)),
  };
}

function parseGraph(bytes) {
  const { 1: nodes = [], 5: initializers = [], 11: inputs = [], 12: outputs } = parseMessage(bytes);
  const parseName = (valueInfo) => parseText(parseMessage(valueInfo)[1][0]);
  return {
    nodes: nodes.map(parseNode),
    initializers: initializers.map(parseTensor),
    inputs: inputs.map(parseName),
    outputs: outputs.map(parseName),
  };
}

/** Returns the model's `graph` and its metadata `properties`. Throws if `bytes` is malformed. */
export function parseModel(bytes) {
  const {
    7: [graph],
    14: entries = [],
  } = parseMessage(bytes);
  const properties = entries.map(parseMessage).map(({ 1: key, 2: value }) => {
    return [parseText(key[0]), parseText(value?.[0])];
  });
  return { graph: parseGraph(graph), properties: new Map(properties) };
}
