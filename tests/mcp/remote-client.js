'use strict';
// Plexus as the client that the conformance suite runs: it adds the server, signs in, and calls each tool.

const { Gateway } = require('../console/gateway.js');

async function use(gateway, url) {
  const { owner } = gateway;
  const health = async () => (await owner.get('/health')).sources.find(({ id }) => id === 'far');
  const signIn = async () => console.log(await (await fetch((await owner.post('/sources/far/sign-in')).url)).text());
  await owner.post('/sources', { id: 'far', kind: 'mcp', route: { url } });
  if ((await health()).needsSignIn) await signIn();
  const { capabilities } = await health();
  if (capabilities.length === 0) return;
  const agent = await gateway.agent('caller', capabilities, { standing: capabilities });
  const call = async (id) => console.log(JSON.stringify(await agent.call(id, id.includes('add') ? { a: 2, b: 3 } : {})));
  for (const id of capabilities) {
    await call(id);
    if (!(await health()).needsSignIn) continue;
    await signIn();
    await call(id);
  }
}

Gateway.start({ bare: true }).then((gateway) => use(gateway, process.argv.at(-1)).finally(() => gateway.remove()));
