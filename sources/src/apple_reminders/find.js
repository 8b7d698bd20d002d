// The title and state of one reminder.

/** @param {{id: string}} input */
function main({ id }) {
  const reminder = Application('com.apple.reminders').reminders.byId(id);
  const title = orNotFound(() => reminder.name(), 'No reminder has that id.');
  return { title: title || '', completed: reminder.completed() };
}
