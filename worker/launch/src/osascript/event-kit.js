// Follows the prelude in the scripts of Calendar and Reminders, which use EventKit.

const UNDECIDED = 0;
const RESTRICTED = 1;
const FULL_ACCESS = 3;
const WRITE_ONLY = 4;
const PROMPT_MILLIS = 60000;

/** @typedef {{type: number, name: string, request: string}} Entity */

/** @type {Record<'events' | 'reminders', Entity>} */
const ENTITIES = {
  events: { type: 0, name: 'calendars', request: 'requestFullAccessToEventsWithCompletion' },
  reminders: { type: 1, name: 'reminders', request: 'requestFullAccessToRemindersWithCompletion' },
};

/**
 * An `EKEventStore` with full access, and its calendars or lists.
 * @param {keyof ENTITIES} kind
 * @returns {{store: any, calendars: any[]}}
 */
function openStore(kind) {
  const entity = ENTITIES[kind];
  ObjC.import('Foundation');
  ObjC.import('EventKit');
  // Without full access EventKit finds nothing, and reports no error.
  const status = askIfNeeded(entity);
  if (status !== FULL_ACCESS) fail('permission_denied', whyRefused(status, entity));
  // A store made before the owner's answer stays empty.
  const store = $.EKEventStore.alloc.init;
  return { store, calendars: items(store.calendarsForEntityType(entity.type)) };
}

/**
 * Raises the prompt if macOS would show one, and gives the status after it.
 * @param {Entity} entity
 */
function askIfNeeded({ type, request }) {
  // The bridge gives the status as a string.
  const status = () => Number($.EKEventStore.authorizationStatusForEntityType(type));
  const before = status();
  if (before !== UNDECIDED && before !== WRITE_ONLY) return before;

  const store = $.EKEventStore.alloc.init;
  let refused = false;
  const answered = (/** @type {boolean} */ granted, /** @type {unknown} */ _error) => {
    refused = !granted;
  };
  // From macOS 14 the older call no longer prompts.
  if (store.respondsToSelector(`${request}:`)) {
    store[request](answered);
  } else {
    store.requestAccessToEntityTypeCompletion(type, answered);
  }
  // The callback may never come.
  waitUntil(() => refused || status() !== before, PROMPT_MILLIS);
  return status();
}

/**
 * Callbacks come only while the run loop turns.
 * @param {() => boolean} isDone
 * @param {number} patience In milliseconds.
 */
function waitUntil(isDone, patience) {
  const deadline = Date.now() + patience;
  while (!isDone() && Date.now() < deadline) {
    $.NSRunLoop.currentRunLoop.runUntilDate($.NSDate.dateWithTimeIntervalSinceNow(0.05));
    // A run loop with nothing to do returns at once.
    $.NSThread.sleepForTimeInterval(0.02);
  }
}

/**
 * @param {number} status
 * @param {Entity} entity
 */
function whyRefused(status, { name }) {
  switch (status) {
    case UNDECIDED:
      return (
        `The request to read ${name} got no answer. If macOS showed no prompt, the app that ` +
        `started Plexus cannot ask for ${name}: use \`plexus service install\` instead.`
      );
    case RESTRICTED:
      return `A profile or Screen Time restricts access to ${name}, and must be lifted first.`;
    case WRITE_ONLY:
      return 'macOS lets Plexus add events but not read them.';
    default:
      return `Access to ${name} was refused, and macOS will not ask again.`;
  }
}

/** @param {any} calendar An `EKCalendar`, which a list of reminders is too. */
function describeCalendar(calendar) {
  return { id: text(calendar.calendarIdentifier) || '', name: text(calendar.title) || '' };
}

/**
 * An `NSArray` for a predicate, or `null` in place of an empty one, which EventKit reads as all.
 * @param {any[]} calendars
 * @param {string[] | null} [ids] Without them, every calendar is chosen.
 */
function chooseCalendars(calendars, ids) {
  const chosen = calendars.filter((each) => !ids || ids.includes(describeCalendar(each).id));
  const array = $.NSMutableArray.array;
  chosen.forEach((calendar) => array.addObject(calendar));
  return chosen.length === 0 ? null : array;
}

/**
 * @param {any} array An `NSArray` or nil.
 * @returns {any[]}
 */
function items(array) {
  const length = array.isNil() ? 0 : Number(array.count);
  return Array.from({ length }, (_, index) => array.objectAtIndex(index));
}

/**
 * @param {any} string An `NSString` or nil, which is truthy.
 * @returns {string | null}
 */
function text(string) {
  return string.isNil() ? null : ObjC.unwrap(string);
}

/** @param {any} date An `NSDate`. */
function millis(date) {
  return Math.round(Number(date.timeIntervalSince1970) * 1000);
}
