//! The calendars, and the events in a window of time.

use std::ops::Range;

use jiff::{SignedDuration, tz::TimeZone};
use plexus_kit::{dates::DateInput, fold::fold_case, look_alike, prelude::*};

use super::{
    Calendar,
    event::CalendarEvent,
    scripts::{CalendarInfo, Occurrence, visible::VisibleCalendars},
};

const MAX_DAYS: i64 = 60;
const MAX_EVENTS: usize = 500;
/// A change of daylight saving time can make 60 days longer by this much.
const DST_SHIFT: SignedDuration = SignedDuration::from_hours(1);
/// No zone is further from UTC.
const MAX_UTC_OFFSET: SignedDuration = SignedDuration::from_hours(14);

const CALENDARS: CapabilityInfo = CapabilityInfo {
    name: "calendars.list",
    label: "List the calendars",
    describe: "Lists the names of the owner's calendars.",
};

const EVENTS: CapabilityInfo = CapabilityInfo {
    name: "events.list",
    label: "List calendar events",
    describe: "Lists up to 500 events that overlap a window of at most 60 days, earliest first, \
               with each occurrence of a repeating event.",
};

pub fn all() -> Vec<CapabilityDef<Calendar>> {
    vec![CapabilityDef::read(CALENDARS, calendars), CapabilityDef::read(EVENTS, events)]
}

#[derive(Serialize, JsonSchema)]
struct CalendarsOutput {
    calendars: Vec<String>,
}

fn calendars(source: &Calendar, _: NoInput, context: &Context) -> Result<CalendarsOutput, Failure> {
    let found = VisibleCalendars::of(source, context)?.calendars()?;
    let mut calendars: Vec<String> = found.into_iter().map(|calendar| calendar.name).collect();
    calendars.sort_by_cached_key(|name| (fold_case(name), name.clone()));
    calendars.dedup();
    calendars.iter().for_each(|name| context.saw(name));
    Ok(CalendarsOutput { calendars })
}

#[derive(Deserialize, JsonSchema)]
struct EventsInput {
    /// The start of the window, in ISO-8601. Without an offset it is the owner's local time.
    start: DateInput,
    /// The end of the window, at most 60 days on. A bare date includes its whole day.
    end: DateInput,
    /// A calendar's name. Leave it out for all calendars.
    calendar: Option<NonBlank>,
}

impl Input for EventsInput {
    /// The gateway does not know the owner's zone, which matters if only one end has an offset.
    /// [`Self::window`] refuses what is invalid in some zones only.
    fn check(&self) -> Result<(), Failure> {
        let has_offset = |date| matches!(date, DateInput::Instant(_));
        let is_mixed = has_offset(self.start) != has_offset(self.end);
        self.check_span(
            &TimeZone::UTC,
            if is_mixed { MAX_UTC_OFFSET } else { SignedDuration::ZERO },
        )
    }
}

impl EventsInput {
    fn check_span(&self, zone: &TimeZone, slack: SignedDuration) -> Result<(), Failure> {
        let start = self.start.start(zone);
        if self.end.end(zone).duration_since(start) <= -slack {
            return Err(invalid("end", "must be after `start`"));
        }
        let longest = SignedDuration::from_hours(24 * MAX_DAYS) + DST_SHIFT + slack;
        if self.end.start(zone).duration_since(start) > longest {
            return Err(invalid("end", format!("must be at most {MAX_DAYS} days after `start`")));
        }
        Ok(())
    }

    fn window(&self, zone: &TimeZone) -> Result<Range<i64>, Failure> {
        self.check_span(zone, SignedDuration::ZERO)?;
        Ok(self.start.start(zone).as_millisecond()..self.end.end(zone).as_millisecond())
    }
}

#[derive(Serialize, JsonSchema)]
struct EventsOutput {
    events: Vec<CalendarEvent>,
    truncated: bool,
}

fn events(
    source: &Calendar,
    input: EventsInput,
    context: &Context,
) -> Result<EventsOutput, Failure> {
    let window = input.window(&source.zone)?;
    let visible = VisibleCalendars::of(source, context)?;
    let chosen = input.calendar.map(|name| named(&visible, name.as_str())).transpose()?;
    let mut found = visible.occurrences(&window, chosen.as_deref())?;
    found.retain(|occurrence| overlaps(occurrence, &window));
    found.sort_by(|one, other| order(one).cmp(&order(other)));
    let truncated = found.len() > MAX_EVENTS;
    let events =
        found.into_iter().take(MAX_EVENTS).map(|each| CalendarEvent::new(each, &source.zone));
    let events = events.inspect(|event| context.saw_titled(&event.id, &event.title));
    Ok(EventsOutput { events: events.collect(), truncated })
}

/// Every calendar of that name, since two accounts may each have a "Work".
fn named(visible: &VisibleCalendars, name: &str) -> Result<Vec<CalendarInfo>, Failure> {
    let calendars = look_alike::named(visible.calendars()?, |it| &it.name, name, fold_case)?;
    if calendars.is_empty() {
        let message = "No calendar has the name in `calendar`. `calendars.list` gives the names.";
        return Err(Failure::new(Reason::NotFound, message));
    }
    Ok(calendars)
}

/// An event that ends as the window starts is outside it, unless it takes no time at all.
fn overlaps(occurrence: &Occurrence, window: &Range<i64>) -> bool {
    window.contains(&occurrence.start)
        || (occurrence.start < window.start && occurrence.end > window.start)
}

fn order(occurrence: &Occurrence) -> (i64, i64, &str, &str) {
    (occurrence.start, occurrence.end, &occurrence.title, &occurrence.series)
}
