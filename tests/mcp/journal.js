'use strict';
// A gateway that wraps the journal server, which changes files in the workspace.

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { Door } = require('./client.js');

const CLOSED = { type: 'object', properties: { bytes: { type: 'number' } }, required: ['bytes'], additionalProperties: false };

/** The agent has `journal_append` and `journal_replace`, with a grant for both if `standing`. */
async function journal(t, { standing = false, outputSchema = CLOSED } = {}) {
  const door = await Door.open(t, []);
  const { gateway } = door;
  const [script, folder] = [gateway.path('journal/server.js'), gateway.path('workspace')];
  gateway.write('journal/server.js', fs.readFileSync(require.resolve('./journal-server.js')));
  const route = { command: process.execPath, args: [script, folder, JSON.stringify(outputSchema)], read: [gateway.path('journal')], write: [folder] };
  const { registered } = await door.owner.post('/sources', { id: 'journal', kind: 'mcp', route });
  door.pat = await door.enroll('ada', registered, { standing: standing ? registered : [] });
  return {
    door,
    /** Holds every call back, and gives the function that lets them go. */
    hold() {
      gateway.write('workspace/hold', '');
      return () => fs.rmSync(gateway.path('workspace/hold'));
    },
    /** How many calls have reached the server. */
    taken: () => door.file('taken')?.length ?? 0,
    isRunning: () => execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).includes(script),
  };
}

module.exports = { CLOSED, journal };
