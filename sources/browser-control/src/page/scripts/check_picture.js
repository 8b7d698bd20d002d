/** Refuses a picture that would be blank, or would show a stored password. @param {{ isTarget: boolean }} input */
function main({ isTarget }) {
  if (isTarget && document.contentType === 'application/pdf') requireWebPage();
  if (caller.passwords.length > 0 && showsPassword()) {
    throw new Refusal('wrong_kind', 'The page shows a stored password. Hide it again, or use `page.snapshot`.');
  }
}
