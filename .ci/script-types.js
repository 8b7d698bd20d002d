// Type-checks each script that the binary ships as osascript gets it: alone, after the prelude.
'use strict';

const path = require('node:path');
const ts = require('typescript');

const SOURCES = path.join(__dirname, '../sources/src');
const PRELUDE = path.join(SOURCES, 'apple/prelude.js');
const TYPES = path.join(SOURCES, 'apple/jxa.d.ts');

/** Each must fail for its misspelling, or the check has gone blind. */
const MISSPELLED = {
  plaintxt: "Application('Notes').notes.byId('').plaintxt()",
  subjct: "Application('com.apple.mail').inbox.messages.subjct()",
  'emails.valu': "columns(Application('Contacts').people, ['name', 'emails.valu'])",
  filenam: "columns(Application('Photos').mediaItems, ['filename'])[0].filenam",
  complete: "Application('Reminders').reminders.whose({ complete: true })",
};

/** @type {ts.CompilerOptions} */
const OPTIONS = {
  allowJs: true,
  checkJs: true,
  strict: true,
  noEmit: true,
  target: ts.ScriptTarget.ES2021,
  lib: ['lib.es2021.d.ts'],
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
function check(script) {
  const files = [TYPES, PRELUDE, script];
  const program = ts.createProgram(files, OPTIONS, host);
  return files.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
}

/** @param {[string, string]} sample */
function goesUnnoticed([word, code]) {
  const file = path.join(SOURCES, 'misspelled.js');
  const text = `function main() { ${code}; }`;
  parsed.set(file, ts.createSourceFile(file, text, ts.ScriptTarget.ES2021));
  const faults = check(file).filter((fault) => fault.file?.fileName === file);
  return !ts.formatDiagnostics(faults, host).includes(word);
}

const scripts = ts.sys.readDirectory(SOURCES, ['.js']).filter((file) => file !== PRELUDE);
const faults = ts.sortAndDeduplicateDiagnostics(scripts.flatMap(check));
const unnoticed = Object.entries(MISSPELLED).filter(goesUnnoticed);

process.stdout.write(ts.formatDiagnostics(faults, host));
for (const [, code] of unnoticed) console.log(`The check did not refuse: ${code}`);
console.log(`${scripts.length} scripts, ${faults.length + unnoticed.length} faults`);
process.exitCode = scripts.length > 0 && faults.length + unnoticed.length === 0 ? 0 : 1;
