// Adds one reminder.

/**
 * @param {{list: string | null, title: string, notes: string | null,
 *   day?: [number, number, number], at?: number}} input
 */
function main({ list, title, notes, day, at }) {
  const { store, calendars } = openStore('reminders');
  const target =
    list === null ? defaultList(store) : calendars.find((each) => describeCalendar(each).id === list);
  if (!target) fail('not_found', 'The list is gone, so nothing was added.');

  const reminder = $.EKReminder.reminderWithEventStore(store);
  reminder.calendar = target;
  reminder.title = title;
  if (notes) reminder.notes = notes;
  if (day) reminder.dueDateComponents = dayComponents(...day);
  if (at !== undefined) {
    reminder.dueDateComponents = timeComponents(new Date(at));
    // A due time alone raises no alert.
    reminder.addAlarm($.EKAlarm.alarmWithAbsoluteDate($.NSDate.dateWithTimeIntervalSince1970(at / 1000)));
  }
  save(store, reminder);
  return { id: idOf(reminder), list: describeCalendar(target).name };
}

/**
 * @param {number} year
 * @param {number} month From 1.
 * @param {number} day
 */
function dayComponents(year, month, day) {
  const components = $.NSDateComponents.alloc.init;
  components.year = year;
  components.month = month;
  components.day = day;
  return components;
}

/** @param {Date} date */
function timeComponents(date) {
  const components = dayComponents(date.getFullYear(), date.getMonth() + 1, date.getDate());
  components.hour = date.getHours();
  components.minute = date.getMinutes();
  components.second = date.getSeconds();
  // When the clocks go back an hour comes twice, and its local time means the first.
  const isRepeated = new Date(date).setHours(date.getHours()) !== date.getTime();
  components.timeZone = isRepeated
    ? $.NSTimeZone.timeZoneForSecondsFromGMT(-60 * date.getTimezoneOffset())
    : $.NSTimeZone.localTimeZone;
  return components;
}
