// Type-checks each script that the binary ships as it is run: alone, after its prelude.
'use strict';

const path = require('node:path');
const ts = require('typescript');

const SOURCES = path.join(__dirname, '../sources');
const JXA = path.join(__dirname, '../worker/launch/src/osascript');
const APPLE = path.join(SOURCES, 'apple/src/launcher');
const BROWSER = path.join(SOURCES, 'browser-control/src');
const PAGE = path.join(BROWSER, 'page/scripts');

/**
 * @typedef {object} Runtime
 * @property {string[]} prelude
 * @property {string[]} lib
 * @property {Record<string, string>} misspelled Each must fail for its misspelling, or the check
 *   has gone blind.
 */

/** @type {Runtime} */
const OSASCRIPT = {
  prelude: [path.join(JXA, 'jxa.d.ts'), path.join(JXA, 'prelude.js')],
  lib: ['lib.es2021.d.ts'],
  misspelled: {
    plaintxt: "Application('Notes').notes.byId('').plaintxt()",
    subjct: "Application('com.apple.mail').inbox.messages.subjct()",
    'emails.valu': "columns(Application('Contacts').people, ['name', 'emails.valu'])",
    filenam: "columns(Application('Photos').mediaItems, ['filename'])[0].filenam",
    subjet: "Application('Mail').inbox.messages.whose({ subjet: '' })",
  },
};

/** @type {Runtime} */
const EVENT_KIT = { ...OSASCRIPT, prelude: [...OSASCRIPT.prelude, path.join(JXA, 'event-kit.js')] };

/** @type {(runtime: Runtime, app: string) => Runtime} */
const withShared = (runtime, app) => ({
  ...runtime,
  prelude: [...runtime.prelude, path.join(APPLE, app, 'shared.js')],
});

/** @type {Record<string, Runtime>} By the script's folder. */
const APPS = {
  [path.join(APPLE, 'calendar')]: EVENT_KIT,
  [path.join(APPLE, 'reminders')]: withShared(EVENT_KIT, 'reminders'),
  [path.join(APPLE, 'mail')]: withShared(OSASCRIPT, 'mail'),
};

/** @type {Runtime} */
const CHROME = {
  prelude: [],
  lib: ['lib.es2024.d.ts', 'lib.dom.d.ts', 'lib.dom.iterable.d.ts'],
  misspelled: { titel: 'document.titel' },
};

/** @type {Runtime} */
const PAGE_ACTION = {
  prelude: ts.sys.readDirectory(path.join(PAGE, 'shared'), ['.js']),
  lib: CHROME.lib,
  misspelled: {
    shadowRot: "find('a').shadowRot",
    notfound: "new Refusal('notfound', '')",
  },
};

/** @type {Runtime} */
const PAGE_OUTLINE = {
  ...PAGE_ACTION,
  prelude: [...PAGE_ACTION.prelude, ...ts.sys.readDirectory(path.join(PAGE, 'outline'), ['.js'])],
};

/** @type {ts.CompilerOptions} */
const OPTIONS = {
  allowJs: true,
  checkJs: true,
  strict: true,
  noEmit: true,
  target: ts.ScriptTarget.ES2021,
  module: ts.ModuleKind.Preserve,
  types: [],
};

const disk = ts.createCompilerHost(OPTIONS);
/** @type {Map<string, ts.SourceFile | undefined>} */
const parsed = new Map();
/** @type {ts.CompilerHost} */
const host = {
  ...disk,
  getSourceFile(file, language) {
    if (!parsed.has(file)) parsed.set(file, disk.getSourceFile(file, language));
    return parsed.get(file);
  },
};

/** @param {string} script */
function runtimeOf(script) {
  if (script.startsWith(path.join(PAGE, 'outline'))) return PAGE_OUTLINE;
  if (script.startsWith(PAGE + path.sep)) return PAGE_ACTION;
  return script.startsWith(BROWSER + path.sep) ? CHROME : (APPS[path.dirname(script)] ?? OSASCRIPT);
}

/** @param {string} script @param {Runtime} runtime */
function check(script, { prelude, lib }) {
  const files = [...prelude, script];
  const program = ts.createProgram(files, { ...OPTIONS, lib }, host);
  return files.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
}

/** @param {Runtime} runtime */
function unnoticedIn(runtime) {
  return Object.entries(runtime.misspelled).filter(([word, code]) => {
    const file = path.join(SOURCES, 'misspelled.js');
    const text = `function main() { ${code}; }`;
    parsed.set(file, ts.createSourceFile(file, text, ts.ScriptTarget.ES2021));
    const faults = check(file, runtime).filter((fault) => fault.file?.fileName === file);
    return !ts.formatDiagnostics(faults, host).includes(word);
  });
}

const scripts = ts.sys
  .readDirectory(SOURCES, ['.js'])
  .filter((file) => !runtimeOf(file).prelude.includes(file));
const faults = ts.sortAndDeduplicateDiagnostics(
  scripts.flatMap((script) => check(script, runtimeOf(script))),
);
const unnoticed = [OSASCRIPT, CHROME, PAGE_ACTION].flatMap(unnoticedIn);

process.stdout.write(ts.formatDiagnostics(faults, host));
for (const [, code] of unnoticed) console.log(`The check did not refuse: ${code}`);
console.log(`${scripts.length} scripts, ${faults.length + unnoticed.length} faults`);
process.exitCode = scripts.length > 0 && faults.length + unnoticed.length === 0 ? 0 : 1;
