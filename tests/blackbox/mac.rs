//! A gateway on the fake providers, or on the real ones with `fixtures/stand-ins` as the Mac.

use std::fs;

use crate::support::{
    Agent, Gateway, Place, Process, Setup, Value, ValueExt, in_repository, json, system_path,
    wait_for,
};

const FAKE_SWITCHES: [&str; 4] =
    ["PLEXUS_FAKE_APPLE", "PLEXUS_FAKE_CODING", "PLEXUS_FAKE_SHORTCUTS", "PLEXUS_FAKE_BROWSER"];
const STATE: &str = "home/stand-ins";

/// Makes the tests `<name>::fake` and `<name>::real` of each `fn name(provider: Provider)`.
///
/// Either wrap the functions, `contract! { fn lists(provider: Provider) { ... } }`, or name
/// functions that stand elsewhere, which rustfmt can then reach: `contract!(lists, searches);`.
macro_rules! contract {
    ($($(#[$about:meta])* fn $name:ident($provider:ident $(: $kind:ty)?) $body:block)+) => {$(
        $(#[$about])*
        fn $name($provider: $crate::mac::Provider) $body
        $crate::mac::contract!($name);
    )+};
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn fake() {
                super::$name($crate::mac::Provider::Fake);
            }

            #[test]
            #[cfg(not(target_os = "macos"))]
            fn real() {
                super::$name($crate::mac::Provider::Real);
            }
        }
    )+};
}
pub(crate) use contract;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Fake,
    Real,
}

impl Provider {
    pub fn start(self) -> Gateway {
        self.setup().start()
    }

    pub fn start_with(self, variables: &[(&str, &str)]) -> Gateway {
        variables
            .iter()
            .fold(self.setup(), |setup, (name, value)| setup.variable(name, value))
            .start()
    }

    /// The time zone is UTC unless the test sets `TZ`.
    pub fn setup(self) -> Setup {
        let setup = Setup::default().variable("TZ", "UTC");
        match self {
            Self::Fake => FAKE_SWITCHES.iter().fold(setup, |setup, name| setup.variable(name, "1")),
            Self::Real => setup.variable("PATH", stand_in_path()),
        }
    }
}

/// An agent that needs no approval for `capabilities`, with `excluded` hidden in their source.
#[track_caller]
pub fn agent_without(gateway: &Gateway, capabilities: &[&str], excluded: &[&str]) -> Agent {
    let (source, _) = capabilities[0].split_once('.').unwrap();
    gateway.agent_from(json!({
        "agentId": "limited", "capabilities": capabilities, "standing": capabilities,
        "exclude": { source: excluded },
    }))
}

/// What the owner can exclude in a source, less what is hidden from [`agent_without`].
#[track_caller]
pub fn items_left(gateway: &Gateway, source: &str) -> Vec<String> {
    let left = gateway.owner().get(&format!("/sources/{source}/items?agentId=limited")).ok();
    left["items"].column("what").into_iter().map(String::from).collect()
}

/// A `PATH` with the stand-ins first, and the Node that they need.
pub fn stand_in_path() -> String {
    if cfg!(target_os = "macos") {
        panic!("a Mac ignores stand-ins, so this test would reach the owner's own apps");
    }
    format!("{}:{}", in_repository("fixtures/stand-ins/bin").display(), system_path())
}

/// Steers one app of the stand-in. `fixtures/stand-ins/README.md` lists the switches.
pub struct StandIn<'a> {
    place: &'a Place,
    app: &'a str,
}

impl<'a> StandIn<'a> {
    /// `app` is the name of its model in `fixtures/stand-ins/apps`, without `.js`.
    pub fn of(gateway: &'a Gateway, app: &'a str) -> Self {
        Self { place: &gateway.place, app }
    }

    /// `false` turns a switch off.
    pub fn set(&self, switch: &str, value: impl Into<Value>) -> &Self {
        let mut switches = self.read("json").unwrap_or_else(|| json!({}));
        switches[switch] = value.into();
        self.write("json", &switches);
        self
    }

    /// Takes the place of the app's fixture.
    pub fn set_data(&self, data: &Value) -> &Self {
        self.write("data.json", data);
        self
    }

    /// The app's data, once something has changed it.
    #[track_caller]
    pub fn data(&self) -> Value {
        self.read("data.json").expect("nothing has changed the app's data")
    }

    fn read(&self, ending: &str) -> Option<Value> {
        let bytes = fs::read(self.place.path(&format!("{STATE}/{}.{ending}", self.app))).ok()?;
        Some(serde_json::from_slice(&bytes).unwrap())
    }

    /// A hung stand-in may read the file at any moment.
    fn write(&self, ending: &str, value: &Value) {
        let name = format!("{STATE}/{}.{ending}", self.app);
        let draft = self.place.write(&format!("{name}.draft"), value.to_string());
        fs::rename(draft, self.place.path(&name)).unwrap();
    }
}

/// The record of each run of a stand-in program, oldest first.
pub fn runs(gateway: &Gateway, program: &str) -> Vec<Value> {
    let log = fs::read_to_string(gateway.place.path(&format!("{STATE}/log.jsonl")));
    let mut runs: Vec<Value> = Vec::new();
    for line in log.unwrap_or_default().split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let facts: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
        if facts.contains_key("program") {
            runs.push(facts.into());
        } else if let Some(run) = runs.iter_mut().rfind(|run| run["pid"] == facts["pid"]) {
            run.as_object_mut().unwrap().extend(facts);
        }
    }
    runs.retain(|run| run["program"] == program);
    runs
}

/// How many Apple events were sent while `work` ran.
pub fn events_during<T>(gateway: &Gateway, work: impl FnOnce() -> T) -> u64 {
    cost_of(gateway, work).1.events
}

/// What the scripts would have cost the real apps.
#[derive(Debug, PartialEq, Eq)]
pub struct Cost {
    pub events: u64,
    /// How many items an app had to look at.
    pub items: u64,
    /// Of the slowest script.
    pub longest_millis: u64,
}

pub fn cost_of<T>(gateway: &Gateway, work: impl FnOnce() -> T) -> (T, Cost) {
    let before = runs(gateway, "osascript").len();
    let result = work();
    let runs = runs(gateway, "osascript").split_off(before);
    let each = |count| runs.iter().map(move |run: &Value| run[count].as_u64().unwrap());
    let (events, items) = (each("events").sum(), each("items").sum());
    (result, Cost { events, items, longest_millis: each("millis").max().unwrap() })
}

/// Follows `nextCursor` to the end.
#[track_caller]
pub fn all_pages(agent: &Agent, capability: &str, mut input: Value) -> Vec<Value> {
    let mut pages = Vec::new();
    while pages.is_empty() || !input["cursor"].is_null() {
        assert!(pages.len() < 10, "the search does not get on: {pages:?}");
        let page = agent.invoke(capability, input.clone()).output();
        input["cursor"] = page["nextCursor"].clone();
        pages.push(page);
    }
    pages
}

/// How many changes the apps have kept so far.
pub fn writes(gateway: &Gateway) -> u64 {
    runs(gateway, "osascript").iter().map(|run| run["writes"].as_u64().unwrap()).sum()
}

/// Waits until an osascript hangs.
#[track_caller]
pub fn hung_osascript(gateway: &Gateway) -> Process {
    wait_for("osascript to hang", || {
        let hung = runs(gateway, "osascript").into_iter().filter(|run| run["hung"] == true);
        hung.map(|run| Process(run["pid"].as_u64().unwrap().try_into().unwrap()))
            .find(|process| !process.is_gone())
    })
}
