// Everything that only reads Notes.

/** After this, a slice of texts ends with what it has. */
const SLICE_MILLIS = 5000;
/** How a locked note's content may fail. */
const NO_TEXT = [-10000, -1728];

/**
 * @typedef {{id: string, name: string, account: string, accountId: string, parent: string | null,
 *   folder: Jxa.Notes.Folder}} FoundFolder
 */
/** @typedef {{folder: string, folderIds: string[]}} Place */

/** @type {Place} */
const NOWHERE = { folder: '', folderIds: [] };

/**
 * Each folder once, whether or not an account lists its nested folders itself.
 * @param {Jxa.Notes.App} app
 * @returns {FoundFolder[]}
 */
function walkFolders(app) {
  /** @type {Map<string, FoundFolder>} */
  const found = new Map();
  /**
   * @param {Jxa.Many<Jxa.Notes.Folder>} folders
   * @param {{account: string, accountId: string}} owner
   * @param {string | null} parent
   */
  const walk = (folders, owner, parent) => {
    for (const { id, name } of columns(folders, ['name'])) {
      const known = found.get(id);
      if (known) {
        known.parent = known.parent || parent;
        continue;
      }
      const folder = folders.byId(id);
      found.set(id, { id, name: name || '', ...owner, parent, folder });
      walk(folder.folders, owner, id);
    }
  };
  for (const { id, name } of columns(app.accounts, ['name'])) {
    walk(app.accounts.byId(id).folders, { account: name || '', accountId: id }, null);
  }
  return [...found.values()];
}

/**
 * Notes does not answer when a note is asked for its folder's name.
 * @param {Jxa.Notes.App} app
 * @returns {Map<string, Place>} By a note's id: every folder that lists it, and the first's name.
 */
function places(app) {
  /** @type {Map<string, Place>} */
  const found = new Map();
  for (const { id: folderId, name, folder } of walkFolders(app)) {
    for (const { id } of columns(folder.notes, [])) {
      const place = found.get(id) || { folder: name, folderIds: [] };
      place.folderIds.push(folderId);
      found.set(id, place);
    }
  }
  return found;
}

/**
 * Notes promises no order, so only the dates of all tell which are the newest.
 * @param {Jxa.Notes.App} app
 */
function allNotes(app) {
  const rows = columns(app.notes, ['name', 'modificationDate']);
  const placed = places(app);
  return rows.map((row) => ({
    id: row.id,
    title: row.name || '',
    ...(placed.get(row.id) || NOWHERE),
    modified: Number(row.modificationDate),
  }));
}

/**
 * `null` if the note is gone.
 * @param {Jxa.Notes.Note} note
 * @param {string | null} [known] Its text, if a column gave it.
 */
function contentOf(note, known) {
  const text = known === undefined ? orNull(() => note.plaintext() || '', NO_TEXT) : known;
  if (text) return { text, locked: false };
  const locked = orNull(() => Boolean(note.passwordProtected()));
  if (locked === null) return null;
  // A failure that no lock explains must not read as an empty note.
  return { text: locked ? '' : note.plaintext() || '', locked };
}

/**
 * The contents of the first of `ids`: as many as there is time for, and one at least.
 * @param {Jxa.Notes.App} app
 * @param {string[]} ids
 * @param {boolean} whole Whether to fetch the column, which is quicker where there are few notes.
 */
function contents(app, ids, whole) {
  const started = Date.now();
  // One locked note may fail the whole column.
  const rows = (whole && orNull(() => columns(app.notes, ['plaintext']), NO_TEXT)) || [];
  const known = new Map(rows.map((row) => [row.id, row.plaintext]));
  const deadline = Date.now() + SLICE_MILLIS;
  const found = [];
  for (const id of ids) {
    if (!known.get(id) && found.length > 0 && Date.now() > deadline) break;
    found.push(contentOf(app.notes.byId(id), known.get(id)));
  }
  return { contents: found, millis: Date.now() - started };
}

/**
 * @param {Jxa.Notes.App} app
 * @param {string} id
 * @param {number} units The most UTF-16 units of text, and of HTML, to return.
 */
function oneNote(app, id, units) {
  const note = app.notes.byId(id);
  const locked = orNull(() => Boolean(note.passwordProtected()));
  if (locked === null) return null;
  const html = (!locked && note.body()) || '';
  return {
    id,
    title: note.name() || '',
    ...(places(app).get(id) || NOWHERE),
    created: Number(note.creationDate()),
    modified: Number(note.modificationDate()),
    locked,
    text: ((!locked && note.plaintext()) || '').slice(0, units),
    // Images are inlined, at megabytes each.
    html: html.replace(/(<img\b[^>]*?\bsrc=")data:[^"]*/gi, '$1').slice(0, units),
  };
}

/**
 * @param {{want: 'folders' | 'defaultFolder' | 'notes' | 'places'}
 *   | {want: 'contents', ids: string[], whole: boolean}
 *   | {want: 'note', id: string, units: number}} input
 */
function main(input) {
  const app = Application('com.apple.Notes');
  switch (input.want) {
    case 'folders':
      return walkFolders(app).map(({ id, name, account, accountId, parent }) => ({
        id,
        name,
        account,
        accountId,
        parent,
      }));
    case 'defaultFolder':
      return app.defaultAccount().defaultFolder().id();
    case 'notes':
      return allNotes(app);
    case 'places':
      return [...places(app)].map(([id, place]) => ({ id, ...place }));
    case 'contents':
      return contents(app, input.ids, input.whole);
    case 'note':
      return oneNote(app, input.id, input.units);
    default:
      return fail('invalid_input', 'The script has no such request.');
  }
}
