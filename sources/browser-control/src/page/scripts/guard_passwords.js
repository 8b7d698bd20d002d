/** Every script begins by guarding stored passwords. This is for a frame that may get input, and runs no other. */
function main() {}
