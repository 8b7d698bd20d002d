// Completes one reminder. It is not read back, since a repeating one moves on and is open again.

/** @param {{id: string}} input */
function main({ id }) {
  const { store } = openStore('reminders');
  const reminder = reminderWithId(store, id);
  reminder.completed = true;
  save(store, reminder);
  return { title: text(reminder.title) || '' };
}
