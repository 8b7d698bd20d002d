// Loaded into each Node process of a fenced jail, since Node ignores the proxy variables. It sends
// `fetch`, `http` and `https` through the proxy. It guards nothing: the jail has no other way out.

'use strict';

const http = require('node:http');
const https = require('node:https');
const net = require('node:net');
const tls = require('node:tls');

/** @typedef {(error: Error | null, socket?: net.Socket) => void} Done */

// A script may have unset or changed it, and must still start.
const proxy = /^http:\/\/(\w+:\w+@)?127\.0\.0\.1:\d+$/.test(process.env.HTTPS_PROXY ?? '') ? new URL(String(process.env.HTTPS_PROXY)) : null;
const direct = (process.env.NO_PROXY ?? '').split(',');

/**
 * A library that reads the variables itself connects to the proxy.
 * @param {string} host
 * @param {number} port
 */
const isDirect = (host, port) => !proxy || direct.includes(host) || (host === proxy.hostname && port === Number(proxy.port));

/**
 * @param {string} host
 * @param {number} port
 * @param {boolean} isSecure
 * @param {Done} done
 */
function tunnel(host, port, isSecure, done) {
  const { hostname, port: proxyPort, username, password } = /** @type {URL} */ (proxy);
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const login = password ? { 'Proxy-Authorization': `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` } : {};
  const headers = { Host: path, 'X-Forwarded-Proto': isSecure ? 'https' : 'http', ...login };
  const createConnection = () => net.connect(Number(proxyPort), hostname);
  http.request({ method: 'CONNECT', path, headers, createConnection }).on('error', done).on('connect', ({ statusCode, statusMessage }, socket) => {
    if (statusCode === 200) return done(null, socket);
    socket.destroy();
    done(Object.assign(new Error(statusMessage), { code: 'ECONNREFUSED' }));
  }).end();
}

/**
 * @param {any} prototype Of the agents for one scheme.
 * @param {boolean} isSecure
 */
function patchAgents(prototype, isSecure) {
  const original = prototype.createConnection;
  prototype.createConnection = function (/** @type {any} */ options, /** @type {Done} */ done) {
    const [host, port] = [options?.host ?? 'localhost', Number(options?.port)];
    if (typeof done !== 'function' || !port || options.socket || options.socketPath || isDirect(host, port)) return original.apply(this, arguments);
    tunnel(host, port, isSecure, (error, socket) => (error ? done(error) : done(null, isSecure ? original.call(this, { ...options, socket }) : socket)));
  };
}

/**
 * A connector for undici, the library behind `fetch`.
 * @param {{hostname: string, port: string, protocol: string}} target
 * @param {Done} done
 */
function connect({ hostname, port: given, protocol }, done) {
  const isSecure = protocol === 'https:';
  const [host, port] = [hostname.replace(/^\[|\]$/g, ''), Number(given) || (isSecure ? 443 : 80)];
  /** @type {(socket: net.Socket, event: string, next: Done) => void} */
  const when = (socket, event, next) => void socket.once('error', next).once(event, () => next(null, socket.off('error', next)));
  /** @type {Done} */
  const secure = (error, socket) => {
    if (error || !isSecure) return done(error, socket);
    when(tls.connect({ socket, host, servername: net.isIP(host) ? undefined : host }), 'secureConnect', done);
  };
  if (isDirect(host, port)) when(net.connect(port, host), 'connect', secure);
  else tunnel(host, port, isSecure, secure);
}

function patchFetch() {
  const global = /** @type {any} */ (globalThis);
  // Reading this loads undici, which then sets its default dispatcher.
  if (!global.Headers) return;
  for (const key of [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`))) {
    const Agent = global[key]?.constructor;
    if (Agent?.name.endsWith('Agent') && !Agent.name.includes('Proxy')) global[key] = new Agent({ connect });
  }
}

patchAgents(http.Agent.prototype, false);
patchAgents(https.Agent.prototype, true);
patchFetch();
