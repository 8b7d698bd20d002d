'use strict';
// One web page on loopback, and a Chromium that can reach nothing else.

const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');

/** Restarts the door's gateway with browser control, and gives the page's address. */
async function withBrowser(t, door, html) {
  const site = http.createServer((_, reply) => reply.setHeader('Content-Type', 'text/html').end(html)).listen(0, '127.0.0.1');
  await once(site, 'listening');
  t.after(() => site.close().closeAllConnections());
  const url = `http://127.0.0.1:${site.address().port}`;
  const flags = `--headless${process.getuid() === 0 ? ' --no-sandbox' : ''} --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'`;
  fs.writeFileSync(door.gateway.path('chrome'), `#!/bin/sh\nexec chromium ${flags} "$@"\n`, { mode: 0o755 });
  Object.assign(door.gateway.env, { PLEXUS_BROWSER_CONTROL_BINARY: door.gateway.path('chrome'), PLEXUS_BROWSER_CONTROL_ORIGINS: url });
  await door.restart();
  return url;
}

module.exports = { withBrowser };
