// The client for the owner API, and the console's session.

const TOKEN = 'plexus.session';
const UNREACHABLE = 'Plexus is not answering. Check that it is running, then try again.';
const NOT_TOLD = 'This browser has forgotten its sign-in, but Plexus did not confirm that it has ended. If it may have been copied, run `plexus key rotate`.';
const SIGN_OUT_MS = 3000;

let changesMade = 0;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the gateway did not answer.
   * @param {string} [code]
   * @param {string} [reason] Tells apart the refusals that share a code.
   */
  constructor(message, status, code, reason) {
    super(message);
    this.status = status;
    this.code = code;
    this.reason = reason;
  }
}

/**
 * @param {unknown} error
 * @param {number[]} statuses 0 stands for no answer.
 * @returns {error is ApiError}
 */
export const hasStatus = (error, ...statuses) => error instanceof ApiError && statuses.includes(error.status);

/** The owner backed out of an action. It ends the action, and is never shown. */
export class Cancelled extends Error {}

/** @type {{value: string | null}} What unlocks this tab. It is never stored, so no other tab or program can use it. */
export const ticket = { value: null };

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Returns a successful response with its body unread. A 401 for the session token signs the page out.
 * @param {string} path Below `/admin/api`.
 * @param {{method?: string, body?: unknown, signal?: AbortSignal, key?: string}} [options] `key` replaces the session.
 */
export async function request(path, { method = 'GET', body, signal, key } = {}) {
  const credential = key ?? localStorage.getItem(TOKEN);
  const headers = new Headers();
  if (credential) headers.set('X-Plexus-Connection-Key', credential);
  if (ticket.value) headers.set('X-Plexus-Unlock', ticket.value);
  if (body !== undefined) headers.set('Content-Type', 'application/json');
  const sent = fetch(`/admin/api${path}`, { method, headers, body: JSON.stringify(body), signal, cache: 'no-store' });
  const reply = await sent.catch(() => null);
  if (!reply) throw new ApiError(UNREACHABLE, 0);
  if (method !== 'GET') changesMade++;
  if (reply.ok) return reply;
  if (reply.status === 401 && key === undefined && credential === localStorage.getItem(TOKEN)) session.forget();
  const { error } = await reply.json().catch(() => ({}));
  throw new ApiError(error?.message ?? `Plexus answered with status ${reply.status}.`, reply.status, error?.code);
}

/**
 * A `JSON.parse` reviver that keeps every digit of an unsafe integer, if the browser has `JSON.rawJSON`.
 * @param {string} _
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
function keepBigIntegers(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context ? /** @type {any} */ (JSON).rawJSON(context.source) : value;
}

/**
 * @param {string} method
 * @returns {(path: string, body?: unknown) => Promise<any>}
 */
const json = (method) => async (path, body) => {
  const reply = JSON.parse(await (await request(path, { method, body })).text(), keepBigIntegers);
  if (reply.ok === false && reply.error) throw new ApiError(reply.error.message, 200, reply.error.code);
  return reply;
};

export const api = { get: json('GET'), post: json('POST'), put: json('PUT'), delete: json('DELETE') };

/**
 * Loads again if this tab changed something meanwhile. The older answer would put a switch back.
 * @template T
 * @param {() => Promise<T>} load
 */
export async function loadCurrent(load) {
  for (;;) {
    const [before, loaded] = [changesMade, await load()];
    if (before === changesMade) return loaded;
  }
}

/**
 * A query string of the values that are set.
 * @param {Record<string, string | number | boolean | undefined>} values
 */
export function query(values) {
  const set = Object.entries(values).filter(([, value]) => value);
  return new URLSearchParams(set.map(([name, value]) => [name, String(value)])).toString();
}

const changes = new EventTarget();
addEventListener('storage', ({ key }) => {
  if (key === TOKEN || key === null) changes.dispatchEvent(new Event('change'));
});

/** Only the session token is stored, never the owner key. All tabs share it. */
export const session = {
  exists: () => localStorage.getItem(TOKEN) !== null,

  /** @param {{code?: string, key?: string}} proof */
  async begin({ code, key = '' }) {
    const reply = await request('/console/session', { method: 'POST', body: code ? { code } : {}, key });
    localStorage.setItem(TOKEN, (await reply.json()).token);
    changes.dispatchEvent(new Event('change'));
  },

  /** The token is forgotten even if the gateway does not answer. */
  async end() {
    try {
      await request('/console/session', { method: 'DELETE', signal: AbortSignal.timeout(SIGN_OUT_MS) });
    } catch (error) {
      const hasEnded = hasStatus(error, 401);
      if (!hasEnded) throw new Error(NOT_TOLD, { cause: error });
    } finally {
      session.forget();
    }
  },

  forget() {
    if (!session.exists()) return;
    localStorage.removeItem(TOKEN);
    changes.dispatchEvent(new Event('change'));
  },

  /** @param {() => void} listener */
  onChange: (listener) => changes.addEventListener('change', listener),
};
