// Goes in front of each script of Reminders.

/** Reminders' own ids and links have it, and EventKit's do not. */
const ID_SCHEME = 'x-apple-reminder://';

/** @param {any} reminder An `EKReminder`. */
function idOf(reminder) {
  return ID_SCHEME + text(reminder.calendarItemIdentifier);
}

/**
 * @param {any} store
 * @param {string} id
 * @param {string[] | null} [lists] With these, it must be in one of them.
 */
function reminderWithId(store, id, lists) {
  const item = id.startsWith(ID_SCHEME)
    ? store.calendarItemWithIdentifier(id.slice(ID_SCHEME.length))
    : $();
  // The same call finds events.
  const isReminder = !item.isNil() && item.isKindOfClass($.EKReminder);
  if (isReminder && (!lists || lists.includes(describeCalendar(item.calendar).id))) return item;
  return fail('not_found', 'No reminder has that id.');
}

/** @param {any} store */
function defaultList(store) {
  const list = store.defaultCalendarForNewReminders;
  return list.isNil() ? fail('not_found', 'There is no default list. Pass one as `list`.') : list;
}

/**
 * @param {any} store
 * @param {any} reminder
 */
function save(store, reminder) {
  // The error is not asked for: reading one through a `Ref` is reported to crash osascript.
  if (!store.saveReminderCommitError(reminder, true, $())) {
    fail('upstream', 'macOS did not save the reminder. Its list may be read-only.');
  }
}
