// Index arithmetic on row-major shapes.

export const getSize = (shape) => shape.reduce((size, length) => size * length, 1);

export const getStrides = (shape) => shape.map((_, axis) => getSize(shape.slice(axis + 1)));

/** Resolves an axis or an index that counts from the end if it is negative. */
export const wrapIndex = (index, length) => (index < 0 ? index + length : index);

/** Returns the number of elements before `axis`, along it and after it. */
export function splitShape(shape, signedAxis) {
  const axis = wrapIndex(signedAxis, shape.length);
  return [getSize(shape.slice(0, axis)), shape[axis], getSize(shape.slice(axis + 1))];
}

/** Lists `start + index · strides` for each index of `shape`, in row-major order. */
export function listOffsets(shape, strides, start = 0) {
  const offsets = new Int32Array(getSize(shape));
  if (offsets.length === 0) return offsets;
  offsets[0] = start;
  for (let axis = shape.length - 1, count = 1; axis >= 0; count *= shape[axis--]) {
    for (let i = count; i < count * shape[axis]; i++)
      offsets[i] = offsets[i - count] + strides[axis];
  }
  return offsets;
}

export function broadcastShapes(shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return Array.from({ length: rank }, (_, axis) => {
    const lengths = shapes.map((shape) => shape.at(axis - rank) ?? 1);
    const length = lengths.find((other) => other !== 1) ?? 1;
    if (lengths.every((other) => other === 1 || other === length)) return length;
    throw new RangeError(`the shapes ${shapes.join(" and ")} do not broadcast`);
  });
}

/** For each element of `target`, the offset of the element of `shape` that broadcasts to it. */
export function listBroadcastOffsets(shape, target) {
  const padded = [...Array(target.length - shape.length).fill(1), ...shape];
  const strides = getStrides(padded).map((stride, axis) => (padded[axis] === 1 ? 0 : stride));
  return listOffsets(target, strides);
}

/** Sets `out[i]` to `data[offsets[i]]`. */
export function copyByOffsets(out, data, offsets) {
  for (let i = 0; i < offsets.length; i++) out[i] = data[offsets[i]];
  return out;
}
