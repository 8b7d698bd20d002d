// The gateway keeps one constraint for each capability. The owner thinks of folders or sites for a whole source.
// This converts between the two.

/** @typedef {import('../../lib/sources.js').Capability} Capability */
/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {Record<string, any>} Constraints By capability. */

/**
 * @typedef {object} Limits Of one source.
 * @property {Map<string, string[]>} places Folders or sites by scope: `ALL`, `CHANGES` or a capability's id. The narrowest scope counts.
 * @property {Constraints} others The parts of its constraints that are neither.
 */

export const ALL = 'all';
export const CHANGES = 'changes';

const FOLDERS = {
  part: 'pathPrefix',
  fits: (/** @type {Capability} */ { takesFolders }) => takesFolders,
  placesOf: (/** @type {any} */ constraint) => (constraint?.pathPrefix?.field === 'path' ? constraint.pathPrefix.allow : undefined),
  toPart: (/** @type {string[]} */ allow) => ({ field: 'path', allow }),
};
const SITES = {
  part: 'origins',
  fits: (/** @type {Capability} */ { takesOrigins }) => takesOrigins,
  placesOf: (/** @type {any} */ constraint) => constraint?.origins,
  toPart: (/** @type {string[]} */ origins) => origins,
};

/** @param {Source} source */
export const hasSites = ({ capabilities }) => capabilities.some(SITES.fits);

/** @param {Source} source */
const kindOf = (source) => (hasSites(source) ? SITES : FOLDERS);

/** @param {Source} source */
export const limitable = (source) => source.capabilities.filter(kindOf(source).fits);

/** @param {{verb: string}} capability */
export const isRead = ({ verb }) => verb === 'read';

/**
 * Compares data whatever the order of its keys.
 * @param {any} one
 * @param {any} other
 * @returns {boolean}
 */
export function isSame(one, other) {
  if (!(one instanceof Object && other instanceof Object)) return one === other;
  return Object.keys({ ...one, ...other }).every((key) => isSame(one[key], other[key]));
}

/**
 * A place that all of a scope's capabilities share is put under that scope, so that it holds for those added later too.
 * @param {Source} source
 * @param {Constraints} constraints
 * @param {string[]} held
 * @returns {Limits}
 */
export function toLimits(source, constraints, held) {
  const kind = kindOf(source);
  const members = limitable(source).filter(({ id }) => held.includes(id) || constraints[id]);
  /** @type {(capability: {id: string}) => string[] | undefined} */
  const own = ({ id }) => kind.placesOf(constraints[id]);
  const shared = (/** @type {Capability[]} */ all) => (all.length > 0 && all.every((one) => isSame(own(one), own(all[0]))) ? own(all[0]) : undefined);
  const places = new Map();
  const forAll = members.every(own) && shared(limitable(source).some(isRead) ? members.filter(isRead) : members);
  const forChanges = shared(members.filter((one) => !isRead(one)));
  if (forAll) places.set(ALL, forAll);
  if (forChanges && !isSame(forChanges, forAll)) places.set(CHANGES, forChanges);
  for (const one of members) if (!isSame(own(one), placesFor(places, one))) places.set(one.id, own(one));

  const others = Object.entries(constraints).filter(([id]) => id.startsWith(`${source.id}.`)).flatMap(([id, constraint]) => {
    const isTaken = members.some((one) => one.id === id && own(one));
    const parts = Object.entries(constraint).filter(([part]) => !isTaken || part !== kind.part);
    return parts.length > 0 ? [[id, Object.fromEntries(parts)]] : [];
  });
  return { places, others: Object.fromEntries(others) };
}

/**
 * @param {Source} source
 * @param {Limits} limits
 * @param {string[]} ids The capabilities that may get a constraint.
 * @returns {Constraints}
 */
export function toConstraints(source, { places, others }, ids) {
  const { part, toPart } = kindOf(source);
  const constraints = { ...others };
  for (const one of limitable(source).filter(({ id }) => ids.includes(id))) {
    const own = placesFor(places, one);
    if (own) constraints[one.id] = { [part]: toPart(own), ...others[one.id] };
  }
  return constraints;
}

/**
 * @param {Limits['places']} places
 * @param {Capability} capability
 */
export const placesFor = (places, capability) => places.get(capability.id) ?? (isRead(capability) ? undefined : places.get(CHANGES)) ?? places.get(ALL);

/**
 * A folder as the gateway stores it. A full path inside the source loses the source's part.
 * @param {string} typed
 * @param {string} [root]
 */
export function relativeFolder(typed, root) {
  const path = root && `${typed}/`.startsWith(`${root}/`) ? `.${typed.slice(root.length)}` : typed;
  const names = path.split('/').filter((name) => name && name !== '.');
  const isInside = !/^~?\//.test(path) && !names.includes('..') && names.length > 0;
  // It is kept as it was typed, so that saving fails rather than leaving the agent without a limit.
  return isInside ? { place: names.join('/'), isInside } : { place: typed, isInside };
}
