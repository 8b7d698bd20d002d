//! Apps that differ only in what is excluded must give the same replies to every call.

mod apps;
mod dice;

use std::path::Path;

use fastrand::Rng;
use plexus_kit::prelude::*;
use plexus_protocol::{
    call::{Call, CallConstraints, RunningSource},
    exclusion::{ExcludedName, ItemQuery},
};

use self::dice::{Dice, EXCLUDED};
use crate::{
    app::{AppSource, ScriptedApp},
    calendar::CalendarApp,
    mail::MailApp,
    notes::NotesApp,
    photos::PhotosApp,
    reminders::RemindersApp,
};

const SEEDS: u64 = 25;
const CALLS: usize = 80;

struct World {
    source: Box<dyn RunningSource>,
    bounds: CallConstraints,
}

impl World {
    fn new<A: ScriptedApp>(fixture: Value, exports: &Path) -> Self {
        let config = json!({ "provider": { "fake": false, "zone": "UTC" }, "exports": exports });
        let fake = (A::DEF.fake)(fixture, &serde_json::from_value(config.clone()).unwrap());
        let (kind, scratch) = (A::DEF.name.into(), exports.into());
        let init = SourceInit { kind, config, scratch, launcher: Some(fake.0) };
        let source = (RegistryEntry::of::<AppSource<A>>().open)(&init).unwrap();
        let mut bounds = CallConstraints::default();
        let excluded = EXCLUDED.map(|what| {
            let named = source
                .items(&[ItemQuery::Named(what.into())], &bounds, &Cancel::default())
                .remove(0);
            ExcludedName {
                what: what.into(),
                ids: named.unwrap().into_iter().map(|it| it.id).collect(),
            }
        });
        bounds.exclusions.names = excluded.into();
        Self { source, bounds }
    }

    /// The failure of the preview, if any, and the reply with what the audit would name.
    fn ask(&self, capability: &str, input: &Value, bounds: CallConstraints) -> Reply {
        let call = Call { bounds, ..Call::new(capability, "", Json::from(input)) };
        let refusal = self.source.preview(&call, &Cancel::default()).err();
        let reply = self.source.call(&call, &Cancel::default()).map(|output| {
            let mut value: Value = output.value.parse().unwrap();
            // Each export has a folder of its own.
            value["path"] = Value::Null;
            json!([value, output.seen])
        });
        (refusal, reply)
    }
}

type Reply = (Option<Failure>, Result<Value, Failure>);

/// `warm_up` is what an agent without exclusions calls first, to fill any cache.
fn check<A: ScriptedApp>(
    fixture: fn(&mut Dice) -> Value,
    call: fn(&mut Rng) -> (&'static str, Value),
    warm_up: &str,
) {
    let exports = tempfile::tempdir().unwrap();
    let (mut answered, mut exposed) = (0, 0);
    for seed in 0..SEEDS {
        let worlds = || {
            [None, Some(1), Some(2)].map(|secrets| {
                World::new::<A>(fixture(&mut Dice::new(seed, secrets)), exports.path())
            })
        };
        let (private, open, mut rng) = (worlds(), worlds(), Rng::with_seed(seed));
        for world in &private {
            world.ask(warm_up, &json!({}), CallConstraints::default()).1.unwrap();
        }
        for _ in 0..CALLS {
            let (name, input) = call(&mut rng);
            let [none, one, other] =
                private.each_ref().map(|it| it.ask(name, &input, it.bounds.clone()));
            assert_eq!(none, one, "seed {seed}: {name} {input}");
            assert_eq!(none, other, "seed {seed}: {name} {input}");
            answered += usize::from(none.1.is_ok());
            let unfiltered = |world: &World| world.ask(name, &input, CallConstraints::default());
            exposed += usize::from(unfiltered(&open[1]) != unfiltered(&open[2]));
        }
    }
    // Otherwise the calls would miss the data, and the test would prove nothing.
    assert!(answered > 400 && exposed > 200, "{answered} answered, {exposed} exposed");
}

#[test]
fn excluded_calendars_change_no_reply() {
    check::<CalendarApp>(apps::calendar, apps::calendar_call, "calendars.list");
}

#[test]
fn excluded_reminder_lists_change_no_reply() {
    check::<RemindersApp>(apps::reminders, apps::reminders_call, "reminders.list");
}

#[test]
fn excluded_notes_folders_change_no_reply() {
    check::<NotesApp>(apps::notes, apps::notes_call, "folders.list");
}

#[test]
fn excluded_mailboxes_change_no_reply() {
    check::<MailApp>(apps::mail, apps::mail_call, "mailboxes.list");
}

#[test]
fn excluded_albums_change_no_reply() {
    check::<PhotosApp>(apps::photos, apps::photos_call, "albums.list");
}
