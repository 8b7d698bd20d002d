/** For a frame that may get input, and in which no other script runs. */
function main() {
  guardPasswordFields();
}
