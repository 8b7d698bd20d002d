// Characters that draw nothing or reorder their neighbours could hide what a text really says.

const HIDDEN = String.raw`(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800\uFFFC]`;
// One joiner or variation selector is not marked where it is ordinary spelling. The command line has the same rules.
const PICTURE = String.raw`(?![#*0-9])\p{Emoji}`;
const ORDINARY = [
  // The flags of England, Scotland and Wales, which are spelled with tag characters.
  String.raw`\u{1F3F4}\u{E0067}\u{E0062}(?:\u{E0065}\u{E006E}\u{E0067}|\u{E0073}\u{E0063}\u{E0074}|\u{E0077}\u{E006C}\u{E0073})\u{E007F}`,
  String.raw`${PICTURE}(?:\uFE0E|\uFE0F?(?:\u200D(?=${PICTURE}))?)`,
  String.raw`[#*0-9][\uFE0E\uFE0F]\u20E3`,
  // From Arabic to Sinhala, joiners are part of words.
  String.raw`(?!${HIDDEN})[\u0600-\u0DFF][\u200C\u200D]`,
  String.raw`[\u3400-\u9FFF\u{20000}-\u{3FFFF}][\uFE00-\uFE02\u{E0100}-\u{E011F}]`,
].join('|');
const PATTERN = new RegExp(`${ORDINARY}|((?:${HIDDEN}){1,64})`, 'gu');

/** @param {string} character */
function code(character) {
  if (character === '\r') return 'CR';
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
}

/**
 * The text, with a mark in place of each run of such characters.
 * @param {string} text
 * @returns {Node | string}
 */
export function markInvisible(text) {
  const parts = document.createDocumentFragment();
  let done = 0;
  for (const { 1: run, index } of text.matchAll(PATTERN)) {
    if (!run) continue;
    const mark = document.createElement('span');
    mark.className = 'invisible-mark';
    mark.title = 'An invisible or direction-changing character';
    mark.textContent = Array.from(run, code).join(' ');
    parts.append(text.slice(done, index), mark);
    done = index + run.length;
  }
  if (done === 0) return text;
  parts.append(text.slice(done));
  return parts;
}

/**
 * Whether the text has any, apart from the CR of a Windows line end.
 * @param {string} text
 */
export function hasInvisible(text) {
  for (const [, run] of text.replaceAll('\r\n', '\n').matchAll(PATTERN)) if (run) return true;
  return false;
}
