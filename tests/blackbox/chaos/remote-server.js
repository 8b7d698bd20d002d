'use strict';
// The official SDK's HTTP server, which prints its origin. `POST /chaos/NAME` takes one of the orders below.

const { remoteServer } = require('../../mcp/remote-server.js');

async function serve() {
  const server = await remoteServer({ after() {} });
  /** @type {Record<string, () => unknown>} */
  const orders = {
    sent: () => server.sent,
    hang: () => void (server.intercept = (request) => request.body?.method === 'tools/list'),
    release: () => void (server.intercept = null),
    forget: () => server.sessions.clear(),
    disconnect: () => server.requests.filter(({ path }) => path === '/mcp').forEach(({ socket }) => socket.destroy()),
  };
  server.app.post('/chaos/:name', (request, response) => response.json(orders[request.params.name]() ?? null));
  console.log(server.origin);
}

serve();
