//! Every decision holds, with many calls waiting, through each front door.

mod answers;
pub mod door;
mod many;
mod pause;
mod previews;
mod refusals;
mod released_clients;
mod waiting;

use self::door::{Door, Told};
use crate::{
    obsidian_rest::plugin::Plugin,
    support::{command::*, *},
};

const APPEND: &str = "notes.vault.append";
const SHORTCUT: &str = "shortcuts.run";

/// A gateway, and an agent `bot` that comes by one door and must ask before it changes anything.
struct Desk {
    door: Door,
    pat: String,
    gateway: Gateway,
}

impl Desk {
    fn open(door: Door) -> Self {
        Self::on(crate::mac::Provider::Fake.start(), door, &[READ, WRITE, SHORTCUT], &[])
    }

    /// Its agent appends to notes, which shows a call that ran twice or out of order.
    fn appending(door: Door, plugin: &Plugin, standing: &[&str]) -> Self {
        let gateway = Gateway::start();
        plugin.add_to(&gateway, "notes");
        Self::on(gateway, door, &[APPEND], standing)
    }

    fn on(gateway: Gateway, door: Door, capabilities: &[&str], standing: &[&str]) -> Self {
        let terms = json!({ "agentId": "bot", "capabilities": capabilities, "standing": standing });
        Self { door, pat: gateway.agent_from(terms).pat, gateway }
    }

    fn owner(&self) -> Owner {
        self.gateway.owner()
    }

    fn agent(&self) -> Agent {
        Agent::begin(&self.gateway, &self.pat)
    }

    #[track_caller]
    fn write(&self, name: &str, content: &str) -> Told {
        self.call(WRITE, &file(name, content))
    }

    /// Returns the request's id, once its card has its preview.
    #[track_caller]
    fn ask(&self, id: &str, input: &Value) -> String {
        let request = self.call(id, input).request();
        self.owner().previewed(&request);
        request
    }

    #[track_caller]
    fn ask_to_write(&self, name: &str, content: &str) -> String {
        self.ask(WRITE, &file(name, content))
    }

    /// Approves these lines together. The plugin holds the first, and the others wait behind it.
    #[track_caller]
    fn begin_appending<const N: usize>(&self, plugin: &Plugin, lines: [&str; N]) -> [String; N] {
        let requests = lines.map(|line| self.ask(APPEND, &file("Log.md", line)));
        let named = Vec::from_iter(requests.iter().map(|request| json!({ "pendingId": request })));
        plugin.hold("GET /vault/");
        let decision = json!({ "action": "approve", "requests": named, "wait": 0 });
        self.owner().post("/decisions", decision).ok();
        wait_until("the first call", || self.begun() == 1);
        requests
    }

    /// As the person does, in an editor.
    fn save(&self, name: &str, content: &str) {
        self.gateway.place.write(&format!("workspace/{name}"), content);
    }

    fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.gateway.place.path("workspace").join(name)).ok()
    }

    /// An owner's command.
    fn run(&self, arguments: &[&str]) -> Ended {
        run(&self.gateway.place, arguments)
    }

    /// How many writes and executes have begun.
    fn begun(&self) -> usize {
        self.owner().audit("type=invoke.intent&limit=1000").items().len()
    }
}

/// Makes the tests `<name>::http`, `::mcp` and `::cli` of each `fn name(door: Door)`.
macro_rules! through_each_door {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use crate::decisions::Door;

            #[test]
            fn http() {
                super::$name(Door::Http);
            }

            #[test]
            fn mcp() {
                super::$name(Door::Mcp);
            }

            #[test]
            fn cli() {
                super::$name(Door::Cli);
            }
        }
    )+};
}
use through_each_door;
