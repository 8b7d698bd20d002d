// Reads through EventKit. Reminders' own scripting takes seconds for a hundred reminders.

const FETCH_MILLIS = 40000;

/**
 * @param {{want: 'lists' | 'defaultList'}
 *   | {want: 'reminders', lists: string[] | null, completed: boolean}
 *   | {want: 'reminder', id: string, lists: string[] | null}} input
 */
function main(input) {
  const { store, calendars } = openStore('reminders');
  switch (input.want) {
    case 'lists':
      return calendars.map(describeCalendar);
    case 'defaultList':
      return describeCalendar(defaultList(store)).id;
    case 'reminders':
      return fetch(store, chooseCalendars(calendars, input.lists), input.completed).map(describe);
    case 'reminder':
      return describe(reminderWithId(store, input.id, input.lists));
    default:
      return fail('invalid_input', 'The script has no such request.');
  }
}

/**
 * @param {any} store
 * @param {any} lists
 * @param {boolean} completed
 */
function fetch(store, lists, completed) {
  if (!lists) return [];
  const predicate = completed
    ? store.predicateForCompletedRemindersWithCompletionDateStartingEndingCalendars($(), $(), lists)
    : store.predicateForIncompleteRemindersWithDueDateStartingEndingCalendars($(), $(), lists);
  /** @type {any[]} */
  const answers = [];
  store.fetchRemindersMatchingPredicateCompletion(predicate, (/** @type {any} */ found) => {
    answers.push(found);
  });
  waitUntil(() => answers.length > 0, FETCH_MILLIS);
  if (answers.length === 0) fail('timeout', 'macOS did not hand over the reminders in time.');
  // An empty list is an empty array.
  if (!answers[0] || answers[0].isNil()) fail('upstream', 'macOS could not fetch the reminders.');
  return items(answers[0]);
}

/** @param {any} reminder An `EKReminder`. */
function describe(reminder) {
  return {
    id: idOf(reminder),
    list: text(reminder.calendar.title) || '',
    title: text(reminder.title) || '',
    notes: text(reminder.notes),
    due: dueMillis(reminder.dueDateComponents),
    completed: Boolean(Number(reminder.completed)),
  };
}

/**
 * An all-day reminder has no hour, and is due at the start of its local day whatever its zone.
 * @param {any} due An `NSDateComponents` or nil.
 */
function dueMillis(due) {
  // A part that is not set is the largest integer.
  const isSet = (/** @type {unknown} */ part) => Number.isSafeInteger(Number(part));
  if (due.isNil() || ![due.year, due.month, due.day].every(isSet)) return null;
  if (isSet(due.hour)) {
    return millis($.NSCalendar.calendarWithIdentifier('gregorian').dateFromComponents(due));
  }
  // The constructor alone would read the years up to 99 as 1900 and on.
  return new Date(2000, 0, 1).setFullYear(Number(due.year), Number(due.month) - 1, Number(due.day));
}
