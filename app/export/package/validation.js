// Type and range checks. In each function, `path` locates the value in the input, for the message.

export class SpadesError extends Error {
  name = "SpadesError";
}

export function formatValue(value) {
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (typeof value === "object" && value !== null) return "an object";
  return typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : String(value);
}

export function throwValidationError(path, expected, value, hint) {
  const suffix = hint ? `. ${hint}` : "";
  throw new SpadesError(`${path}: expected ${expected}, not ${formatValue(value)}${suffix}`);
}

export function requireObject(path, value, keys) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throwValidationError(path, "an object", value);
  }
  const unknownKey = Object.keys(value).find((key) => !keys.includes(key));
  if (unknownKey === undefined) return value;
  throw new SpadesError(
    `${path}: unknown field ${formatValue(unknownKey)}; choose from ${keys.join(", ")}`,
  );
}

/** Returns the member of `names` that equals `value` in lower case. */
export function requireOneOf(path, value, names) {
  const name = typeof value === "string" ? value.toLowerCase() : value;
  if (names.includes(name)) return name;
  throwValidationError(path, `one of ${names.join(", ")}`, value);
}

export function requireInteger(path, value, low, high, hint) {
  if (Number.isInteger(value) && value >= low && value <= high) return value;
  throwValidationError(path, `a whole number from ${low} to ${high}`, value, hint);
}

export function requireBoolean(path, value) {
  return typeof value === "boolean" ? value : throwValidationError(path, "true or false", value);
}

/** Returns a copy whose holes are `undefined`, since `map` skips holes. */
export function requireArray(path, value, minLength, maxLength, hint) {
  if (Array.isArray(value) && value.length >= minLength && value.length <= maxLength) {
    return [...value];
  }
  const lengths = minLength === maxLength ? maxLength : `${minLength} to ${maxLength}`;
  throwValidationError(path, `a list of ${lengths}`, value, hint);
}
