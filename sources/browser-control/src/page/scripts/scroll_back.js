function main() {
  for (const { pane, left, top } of state.scrolled?.splice(0) ?? []) {
    pane.scrollTo({ left, top, behavior: 'instant' });
  }
}
