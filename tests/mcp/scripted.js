'use strict';
// Puts the scripted server in a folder of a gateway's test home.

const fs = require('node:fs');

/** Gives the `route` of a source that runs it, and `setTools`, which changes what it lists. */
function scriptedServer(gateway, folder, tools) {
  const [script, file] = [`${folder}/server.js`, `${folder}/tools.json`];
  function setTools(next) {
    gateway.write(`${file}.new`, JSON.stringify(next));
    fs.renameSync(gateway.path(`${file}.new`), gateway.path(file));
  }
  gateway.write(script, fs.readFileSync(require.resolve('./scripted-server.js')));
  setTools(tools);
  return { setTools, route: { command: process.execPath, args: [gateway.path(script), gateway.path(file)], read: [gateway.path(folder)] } };
}

module.exports = { scriptedServer };
