// A constraint in words. An agent may have written it, so it must never read narrower than it is.

/** @param {unknown[]} values */
const oneOf = (values) => values.map((value) => JSON.stringify(value)).join(' or ');

/** @param {{field: string, allow: string[]}} rule */
function folderWords({ field, allow }) {
  if (field !== 'path') return `where ${field} is a path in ${oneOf(allow)}`;
  return !allow.some((folder) => folder === '' || folder === '.') && `in ${allow.join(' or ')}`;
}

/**
 * False if it limits nothing.
 * @param {{pathPrefix?: {field: string, allow: string[]}, origins?: string[], allow?: {field: string, values: unknown[]},
 *   match?: {field: string, op: string, value?: unknown, values?: unknown[]}[]}} constraint
 */
export function limitWords({ pathPrefix, origins, allow, match = [] }) {
  const parts = [
    pathPrefix && folderWords(pathPrefix),
    origins && `on ${origins.join(' or ')}`,
    allow && `where ${allow.field} is ${oneOf(allow.values)}`,
    ...match.map(({ field, op, value, values }) => `where ${field} ${op === 'prefix' ? 'starts with' : 'is'} ${oneOf(values ?? [value])}`),
  ].filter(Boolean);
  return parts.length > 0 && `Only ${parts.join(', and ')}`;
}
