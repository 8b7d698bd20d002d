/** What is worth knowing of a page that has just loaded. */
function main() {
  const status = errorStatus();
  return [status && `The site answered with HTTP status ${status}.`, viewerNotice()].filter(Boolean);
}
