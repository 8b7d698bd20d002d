// Reads through EventKit, which expands repeating events. Calendar's own scripting does not.

/**
 * The calendars, and their occurrences if there is a window.
 * @param {{window?: {start: number, end: number}, calendars?: string[] | null}} input
 */
function main(input) {
  const { store, calendars: all } = openStore('events');
  const calendars = all.map(describeCalendar);
  const { window } = input;
  const among = chooseCalendars(all, input.calendars);
  if (!window || !among) return { calendars, occurrences: [] };

  const predicate = store.predicateForEventsWithStartDateEndDateCalendars(
    $.NSDate.dateWithTimeIntervalSince1970(window.start / 1000),
    $.NSDate.dateWithTimeIntervalSince1970(window.end / 1000),
    among,
  );
  const occurrences = items(store.eventsMatchingPredicate(predicate)).map(occurrence);
  return { calendars, occurrences };
}

/** @param {any} event An `EKEvent`. */
function occurrence(event) {
  return {
    series: text(event.calendarItemIdentifier) || '',
    title: text(event.title) || '',
    start: millis(event.startDate),
    end: millis(event.endDate),
    allDay: Boolean(Number(event.allDay)),
    calendar: text(event.calendar.title) || '',
    location: text(event.location),
    notes: text(event.notes),
  };
}
